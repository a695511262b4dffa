cimport cython
from libc.string cimport memchr

cdef unsigned int HIDDEN, NOSNIPPET, NOFOLLOW, CONTAINER, OPENABLE, SELECTED
cdef unsigned int RELATION, ROLE, CLASS, ID, HIDES, NO_SNIPPET, PART

@cython.final
cdef class _KeywordTable:
    cdef unsigned long long hashes[256]
    cdef unsigned int flags[256]

    cdef inline unsigned int _slot(self, unsigned long long value) noexcept
    cdef inline unsigned int lookup(self, unsigned long long word_hash) noexcept
    cdef unsigned int lookup_all(self, const unsigned char* data, Py_ssize_t start, Py_ssize_t end) noexcept

@cython.final
cdef class MarkupReader:
    cdef bytes markup
    cdef const unsigned char* source
    cdef unsigned int effects, present
    cdef bint is_empty
    cdef Py_ssize_t value_start[32]
    cdef Py_ssize_t value_end[32]
    cdef Py_ssize_t _size
    cdef unsigned long long _name_hash, _tag_hash

    cdef Py_ssize_t text_end(self, Py_ssize_t at) noexcept
    cdef Py_ssize_t skip_comment(self, Py_ssize_t at) except? -1
    cdef Py_ssize_t read_end_tag(self, Py_ssize_t at) noexcept
    cdef Py_ssize_t read_start_tag(self, Py_ssize_t start, bint reads_labels) noexcept
    cdef bint has(self, unsigned int purpose) noexcept
    cdef bytes value(self, unsigned int purpose)
    cdef unsigned int tag_meta(self) noexcept
    cdef unsigned int meta(self, unsigned int purpose) noexcept
    cdef inline Py_ssize_t _find(self, Py_ssize_t at, unsigned char byte) noexcept
    cdef inline Py_ssize_t _after(self, Py_ssize_t at, unsigned char byte) noexcept
    cdef inline Py_ssize_t _read_name(self, Py_ssize_t at) noexcept

cdef _KeywordTable _TAGS, _ATTRIBUTES, _KEYWORDS, _META_NAMES, _ROLES, _LABELS

cdef unsigned long long _hash(const unsigned char* data, Py_ssize_t start, Py_ssize_t end) noexcept
cdef unsigned long long _with_byte(unsigned long long value, unsigned char byte) noexcept
cdef unsigned int _attribute_effects(
    unsigned int element, unsigned int purpose, const unsigned char* source, Py_ssize_t start, Py_ssize_t end
) noexcept
