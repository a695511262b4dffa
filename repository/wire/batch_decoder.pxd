cimport cython
from repository.codec.bits cimport BitReader, BitWriter
from repository.codec.interner cimport Strings
from repository.codec.memory cimport Arena, View, to_bytes
from repository.codec.range_coder cimport RangeCoder
from repository.native cimport *
from repository.segment.blocks cimport PostingBlock, Scanner
from repository.segment.builder cimport SegmentBuilder
from repository.segment.outline cimport OutlineReader
from repository.text.dictionary cimport PageWords
from repository.wire.spelling cimport SpellingReader
from repository.wire.word_order cimport WordOrder

cdef Size FOLDING_GROWTH

@cython.final
cdef class BatchDecoder:
    cdef int _version
    cdef list _views, _readers
    cdef Arena _arena
    cdef Size _pages, _size
    cdef Numbers _text_sizes, _sizes, _words, _first_tokens
    cdef Longs _tokens
    cdef PageWords _page
    cdef Strings _terms
    cdef PostingBlock _block
    cdef Scanner _scanner
    cdef BitReader _styles
    cdef WordOrder _order
    cdef SpellingReader _spelling
    cdef OutlineReader _outline
    cdef int _read_postings(self) except -1 nogil
    cdef int _place(self, Size posting) except -1 nogil
    cdef int _restore_page(self, Size page, SegmentBuilder builder, BitWriter texts) except -1 nogil
