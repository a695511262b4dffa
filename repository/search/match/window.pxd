cimport cython
from libc.math cimport INFINITY
from repository.segment.blocks cimport BLOCK_POSTINGS, IN_HEADING, LENGTH_SHARE, PostingBlock, Postings, weigh
from repository.codec.memory cimport Arena
from repository.native cimport *

ctypedef float* Floats

cdef Size WINDOW, GATHERED
cdef double SATURATION, _COARSE

cdef Size count_windows(Size pages) noexcept nogil
cdef double saturate(double weight, double strength) noexcept nogil
cdef double strength_for(double weight, double score) noexcept nogil
cdef Size first_soon(Numbers pages, Size first, Size last, Size page) noexcept nogil
cdef Size first_from(Numbers pages, Size first, Size last, Size page) noexcept nogil

@cython.final
cdef class Window:
    cdef Arena _arena
    cdef Size start, end, _found_count
    cdef bint is_pruned
    cdef u64 ranges
    cdef u64 wanted[64]
    cdef u64 _scored[64]
    cdef u64 _noted[64]
    cdef double least[64]
    cdef double _best[64]
    cdef double _floors[64]
    cdef u32 chosen[129]
    cdef Postings gathered
    cdef Doubles _gathered_strengths
    cdef u32 candidates[4096]
    cdef u32 _found[4097]
    cdef double _strengths[4096]
    cdef double _scores[4096]
    cdef void open(self, Size start, Size end, u64 ranges, bint is_pruned) noexcept nogil
    cdef void expect(self, double weight, Floats bounds) noexcept nogil
    cdef u64 reached(self, Bytes peaks, double step) noexcept nogil
    cdef void narrow(self, double weight, bint required) noexcept nogil
    cdef inline void _prune(self, Size at) noexcept nogil
    cdef Size list_candidates(self, bint needs_word) noexcept nogil
    cdef Size keep_promising(self, PostingBlock block, Size count, double scale) noexcept nogil
    cdef void keep_marked(self) noexcept nogil
    cdef inline void mark(self, Size page) noexcept nogil
    cdef void mark_chosen(self, Numbers pages, Size count) noexcept nogil
    cdef void mark_ranges(self, Longs pages) noexcept nogil
    cdef void drop(self, Size page) noexcept nogil
    cdef double score(self, Size page) noexcept nogil
    cdef Size next_wanted(self, u64 ranges, Size page) noexcept nogil
    cdef Size choose(self, u64 ranges, Size page, Numbers pages, Size first, Size last) noexcept nogil
    cdef void note(self, Size page, double strength) noexcept nogil
    cdef void note_chosen(self, Numbers pages, Size count) noexcept nogil
    cdef void note_gathered(self, Numbers lengths, double average, double scale) noexcept nogil

cdef u64 _up_to(Size bit) noexcept nogil
cdef Window borrow_window()
cdef void return_window(Window window)
