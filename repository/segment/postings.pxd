cimport cython
from repository.codec.bits cimport BitReader, BitWriter
from repository.segment.blocks cimport BLOCK_BITS, BLOCK_POSTINGS, PostingBlock, ListWriter, Scanner
from repository.codec.columns cimport Column
from repository.codec.file cimport SectionFile
from repository.codec.memory cimport Arena, View, to_bytes
from repository.native cimport *

cdef Size PAGES, COUNTS, MAX_SPARE_BLOCKS, HEAD_LINES, LINE_BYTES

cdef void recycle(blocks)

cdef class TermFilter:
    cdef Size longest
    cdef bint accepts(self, Bytes term, Size size) except -1 nogil

@cython.final
cdef class MixedList:
    cdef SectionFile file
    cdef Column first_pages, peaks, _offsets
    cdef Numbers words, lengths
    cdef readonly Size pages
    cdef Size _total, _blocks, _offset
    cdef double average
    cdef Arena _arena
    cdef Longs _heads
    cdef dict memo
    cdef PostingBlock new_block(self)
    cdef int decode(self, PostingBlock block, Size number, Size stage) except -1 nogil
    cdef int _load(self, PostingBlock block, Size number) except -1 nogil
    cdef Scanner scan(self)
    cdef Size _seek_near(self, PostingBlock block, bytes term, Size low) except -1
    cdef Size _seek(self, PostingBlock block, bytes term, Size low, Size high) except -1
    cpdef list splits(self, str term)
    cpdef bint has_start(self, bytes start) except -1
    cdef bint _continues(self, Size number, PostingBlock before) except -1 nogil
    cdef int _compare_key(self, Size number, Bytes term, Size size) except? -1000 nogil

@cython.final
cdef class TermScan:
    cdef MixedList _list
    cdef PostingBlock block, spare
    cdef bytes _prefix
    cdef Size start, end, _run
    cdef void close(self)
    cdef int open(self, bytes prefix) except -1
    cdef bint next(self) except -1
    cdef bint find(self, bytes term) except -1

cdef u64 _head(Bytes term, Size size) noexcept nogil

@cython.final
cdef class _MergeInput:
    cdef Scanner scanner
    cdef View numbers
    cdef Size order
    cdef bint follows(self, _MergeInput other) noexcept nogil
    cdef int copy_run(self, ListWriter out) except -1 nogil

cdef Size _merge_some(void** queue, Size waiting, ListWriter out, BitWriter blocks, Size limit) except -1 nogil
cdef void _sink(void** queue, Size waiting) noexcept nogil
