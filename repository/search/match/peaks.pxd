cimport cython
from repository.native cimport *
from repository.search.match.window cimport WINDOW, Floats, count_windows
from repository.segment.blocks cimport BLOCK_BITS, BLOCK_POSTINGS, PEAK_STEPS, PostingBlock, Postings, weigh
from repository.segment.postings cimport COUNTS, MixedList

ctypedef double Strengths[128]

cdef double STEPS, UNBOUNDED, FLOAT_ROUNDING

cdef Size count_ranges(Size pages) noexcept nogil
cdef int find_peaks(MixedList postings, Size start, Size end, PostingBlock block, Buffer out) except -1 nogil
cdef void raise_bounds(Bytes peaks, float step, Floats bounds, Size count) noexcept nogil
cdef int _spread_block(MixedList postings, Size number, Buffer out) except -1 nogil
cdef void _read_block(PostingBlock block, Size first, Size last, double average, Buffer out) noexcept nogil
cdef u8 _peak(double strength) noexcept nogil
