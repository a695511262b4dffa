from repository.native cimport *
from repository.text.layout cimport Layout

cdef Size MAX_CANDIDATES, MIN_PLAIN_ITEMS, OPENING_BYTES, _OPENINGS
cdef bytes _LETTERS

cdef list _headed_items(bytes text, Layout layout, u64 root)
cdef list _plain_items(Layout layout)
cdef Size _find(Layout layout, u8 letter, Size at, Size end) noexcept
cdef u8 _letter_at(Layout layout, Size block) noexcept
cdef bint _is_own(page, u64 digest) except -1
cdef _opening(bytes text, Size start)
