cimport cython
from repository.codec.bits cimport BitWriter
from repository.native cimport *
from repository.search.match.cursors cimport WORD_BITS
from repository.search.match.scoring cimport Scorer
from repository.search.present.excerpt cimport Excerpt
from repository.search.present.passages cimport LEAD_WORDS, Place

cdef Size SNIPPET_CHARACTERS, MOST_CHARACTERS, SHORT_LEAD_WORDS

cdef struct Slice:
    Size start, end

cdef struct Shown:
    Slice text, highlights

@cython.final
cdef class Highlighter:
    cdef BitWriter out, _highlights, _marks
    cdef Excerpt _excerpt
    cdef int mark(self, Scorer scorer, Size first_word, Size end_word, Slice* marks) except -1 nogil
    cdef int show_title(self, Bytes title, Size size, Scorer scorer, Shown* shown) except -1 nogil
    cdef Size show_snippet(self, Bytes text, Place place, Slice marks, Shown* shown) except -2 nogil
    cdef str text(self, Slice text)
    cdef list highlights(self, Slice highlights)
    cdef int _show(self, Size start, Size end, Slice marks, bint before, bint after, Shown* shown) except -1 nogil
    cdef int _highlight(self, Size start, Size stop, Slice marks, Size length) except -1 nogil

cdef bint _is_highlighted(Scorer scorer, Size index) noexcept nogil
cdef Size _lead_in(Excerpt excerpt, Size word, bint opens_run) noexcept nogil
cdef Size _last_word(Excerpt excerpt, Size word) noexcept nogil
cdef Size _within_limit(Bytes text, Size start, Size end) noexcept nogil
cdef bint _ends_sentence(Bytes gap, Size size) noexcept nogil
