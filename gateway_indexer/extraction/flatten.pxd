cimport cython
from gateway_indexer.extraction.markup cimport MarkupReader
from gateway_indexer.extraction.meta_tags cimport MetaTags
from repository.codec.bits cimport BitWriter
from repository.codec.interner cimport Interner
from repository.codec.memory cimport View
from repository.native cimport *

cdef unsigned int BLOCK, SPACED, HIDDEN, PREFORMATTED, HEADING, NAVIGATION, MAIN, NOSNIPPET, LINK, NOFOLLOW
cdef unsigned int METADATA, ARTICLE, OPENABLE, SELECTED, IMAGE, PIECE, RAISED, TERM, PLACE
cdef unsigned int TARGET, NAME, CLASS, ID, STYLE, ALTERNATIVE, HIDES, EXPANDS, CONTROLS
cdef unsigned int HEADING_SPAN, NAVIGATION_SPAN, NOSNIPPET_SPAN, ANCHOR_SPAN, NOFOLLOW_SPAN
cdef int WEAK_SEAM, SEAM, RAISED_SEAM
cdef Py_ssize_t MAX_HEADINGS

cdef struct Heading:
    Py_ssize_t start, id_start, id_end

@cython.final
cdef class Flattened:
    cdef readonly bytes hrefs
    cdef readonly MetaTags meta_tags
    cdef object _panels
    cdef MarkupReader _reader
    cdef const unsigned char* _source
    cdef Py_ssize_t _length, _span_words, _depth, _hidden_depth, _pre_depth, _article_depth, _selected_depth
    cdef Py_ssize_t _run_start, _closed_at, _place_start, _place_end
    cdef unsigned int _closed
    cdef int _seam
    cdef bint _is_unselected, _follows_toggle
    cdef Py_ssize_t _open_depth[5]
    cdef Py_ssize_t _open_span[5]
    cdef Py_ssize_t _last_anchor_end, _anchors, _heading_count
    cdef bytearray _buffer
    cdef BitWriter _span_buffer, _hrefs, _headings
    cdef unsigned char* _out
    cdef Numbers _spans

    cdef int _walk(self) except? -1
    cdef void _copy_text(self, Py_ssize_t at, Py_ssize_t end) noexcept
    cdef bint _parts_words(self, unsigned char following) noexcept
    cdef int _start_tag(self, unsigned int effects) except? -1
    cdef inline bint _has(self, unsigned int purpose) noexcept
    cdef bint _can_open(self, unsigned int effects) except -1
    cdef inline void _note_seam(self, unsigned int effects) noexcept
    cdef inline int _note_place(self, unsigned int effects) except? -1
    cdef inline Heading* _heading(self, Py_ssize_t number) noexcept
    cdef inline void _end_tag(self, unsigned int effects) noexcept
    cdef int _enter(self, unsigned int effects) except? -1
    cdef void _leave(self, unsigned int effects) noexcept
    cdef inline void _separate(self, unsigned int effects) noexcept
    cdef int _open_anchor(self, unsigned int effects, Py_ssize_t href, Py_ssize_t end) except? -1
    cdef int _open(self, unsigned int kind) except? -1
    cdef void _close(self, unsigned int kind) noexcept

cdef bytes _SPECIAL_BYTES

cdef bint _is_plain(u64 eight, bint follows_blank) noexcept
cdef u64 _below(u64 eight, unsigned char limit) noexcept
cdef unsigned char _unescaped(unsigned char initial) noexcept
cdef bint _is_digit(unsigned char byte) noexcept
cdef bint _is_capital(unsigned char byte) noexcept
cdef bint _is_alphanumeric(unsigned char first) noexcept
