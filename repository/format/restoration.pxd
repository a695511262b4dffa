cimport cython
from repository.format.bits cimport Reader, Writer
from repository.format.blocks cimport NAVIGATION_THIRDS, Block, ListWriter, Scanner
from repository.format.interner cimport Strings, hash_bytes
from repository.format.memory cimport Arena, View, to_bytes
from repository.format.outline cimport OutlineReader, OutlineWriter
from repository.format.spelling cimport SpellingReader
from repository.format.survey cimport Survey
from repository.native cimport *

cdef Size FOLDING_GROWTH

@cython.final
cdef class Restorer:
    cdef readonly Writer texts, outlines, passages, blocks
    cdef readonly ListWriter postings
    cdef Writer _rows
    cdef list _views, _readers
    cdef Arena _arena
    cdef Strings _terms
    cdef Survey _survey
    cdef Size _pages, _posting_count, _size
    cdef Numbers _text_sizes, _sizes, _words, _first_words, _lengths, _term_at, _positions
    cdef Buffer _fields_at
    cdef Scanner _scan(self)
    cdef int _place_terms(self, Scanner scanner) except -1 nogil
    cdef int _restore_pages(self, SpellingReader spelling, OutlineReader outline, OutlineWriter copy) except -1 nogil
    cdef int _write_postings(self, Scanner scanner) except -1 nogil
    cdef u32 _fields(self, u32 page, u32 count) noexcept nogil
