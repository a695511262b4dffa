cimport cython
from libc.math cimport INFINITY
from repository.segment.blocks cimport BLOCK_POSTINGS, Postings, weigh
from repository.codec.memory cimport Arena
from repository.native cimport *

cdef Size WINDOW, TESTED_WINDOW, GATHERED, SEARCH_COST
cdef double SATURATION, _COARSE

cdef double saturate(double weight, double strength) noexcept nogil
cdef double strength_for(double weight, double score) noexcept nogil
cdef Size first_soon(Numbers pages, Size first, Size last, Size page) noexcept nogil
cdef Size first_from(Numbers pages, Size first, Size last, Size page) noexcept nogil

@cython.final
cdef class Window:
    cdef Arena _arena
    cdef Size start, end, count, _found_count, _low, _high
    cdef bint _is_open
    cdef Numbers candidates, _found
    cdef Longs _marks
    cdef Doubles _strengths, _scores, _gathered_strengths
    cdef u32 chosen[129]
    cdef Postings gathered
    cdef void open(self, Size start, Size end) noexcept nogil
    cdef void take_all(self) noexcept nogil
    cdef void widen(self, double weight) noexcept nogil
    cdef void close(self, double least) noexcept nogil
    cdef void narrow(self, double weight, bint required, double least) noexcept nogil
    cdef void drop(self, Size page) noexcept nogil
    cdef double take_score(self, Size page) noexcept nogil
    cdef bint wants(self, Size page) noexcept nogil
    cdef bint wants_any(self, Size start, Size end) noexcept nogil
    cdef Size choose(self, Numbers pages, Size first, Size last) noexcept nogil
    cdef void note(self, Size page, double strength) noexcept nogil
    cdef void note_chosen(self, Numbers pages, Size count) noexcept nogil
    cdef void note_gathered(self, Numbers lengths, double average, double scale, double floor) noexcept nogil

cdef Window borrow_window()
cdef void return_window(Window window)
