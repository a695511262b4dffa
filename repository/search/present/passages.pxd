cimport cython
from repository.codec.bits cimport BitReader, BitWriter
from repository.codec.records cimport Records
from repository.native cimport *
from repository.search.match.cursors cimport WORD_BITS
from repository.search.match.scoring cimport Scorer
from repository.segment.table cimport PageTable

cdef Size SNIPPET_WORDS, WINDOW_WORDS, LEAD_WORDS, SCRAP_WORDS
cdef double SCRAP_FACTOR

cdef struct Passage:
    Size first_word, end_word, start, end, run

cdef struct Place:
    Size start, end, first_word, end_word, position
    bint opens_run, ends_run

@cython.final
cdef class Passages:
    cdef BitWriter _memory
    cdef Passage* passages
    cdef Size count, text_start
    cdef int open(self, BitReader reader, PageTable pages, Records texts, Size page) except -1 nogil
    cdef Size best_position(self, Scorer scorer) noexcept nogil
    cdef Place place(self, Size position) noexcept nogil
    cdef Size find(self, Size position) noexcept nogil
    cdef bint _is_scrap(self, Size at) noexcept nogil

cdef double _window_score(Scorer scorer, Size first, Size end) noexcept nogil
cdef bint _echoes_title(Scorer scorer, Size index, Size first_word) noexcept nogil
