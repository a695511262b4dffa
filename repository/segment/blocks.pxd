cimport cython
from repository.codec.bits cimport BitReader, BitWriter, rice_width
from repository.native cimport *
from repository.text.tokeniser cimport MAX_TERM_BYTES

cdef Size BLOCK_BITS, BLOCK_POSTINGS, SHORT_RUN, LOCATED_AHEAD
cdef u32 NAVIGATION_THIRDS, IN_HEADING, IN_TITLE, IN_URL
cdef double NAVIGATION_WEIGHT, HEADING_WEIGHT, TITLE_WEIGHT, TITLE_FACTOR, URL_WEIGHT, LENGTH_SHARE, PEAK_STEPS
cdef double _LOSS_A_THIRD

cdef struct Postings:
    Size count
    Numbers pages
    Numbers counts
    Numbers fields

cdef double strength(u32 count, u32 fields, u32 length, double average) noexcept nogil
cdef void weigh(Postings postings, Numbers lengths, double average, Doubles strengths) noexcept nogil

@cython.final
cdef class ListWriter:
    cdef BitWriter positions, _offsets, _first_pages, _peaks
    cdef BitWriter _letters, _numbers, _places, _suffixes
    cdef Numbers _lengths
    cdef double _average
    cdef u32 _page_count
    cdef readonly Size total
    cdef Size flushed
    cdef Size _size, _runs, _term_size, _last_term_size
    cdef bint _term_is_new
    cdef u8 _term[64]
    cdef u8 _last_term[64]
    cdef u32 _run_lengths[128]
    cdef u32 _shared[128]
    cdef u32 _suffix_sizes[128]
    cdef u32 _pages[128]
    cdef u32 _counts[128]
    cdef u32 _fields[128]
    cdef void keep_directory(self, Numbers lengths, double average) noexcept nogil
    cdef void start_term(self, Bytes term, Size size) noexcept nogil
    cdef int add(self, u32 page, u32 count, u32 fields) except -1 nogil
    cdef int copy(self, PostingBlock block, Size index, u32 page, u32 fields) except -1 nogil
    cdef int finish(self) except -1 nogil
    cdef int _start_run(self) except -1 nogil
    cdef int _enter_in_directory(self) except -1 nogil
    cdef int _write_block(self) except -1 nogil
    cdef int _write_counts(self) except -1 nogil
    cdef int _write_pages(self, Numbers pages, Size count) except -1 nogil

@cython.final
cdef class PostingBlock:
    cdef BitReader letters, numbers, places
    cdef Numbers words, lengths
    cdef Size number, stage
    cdef u32 page_count
    cdef Size size, runs, term_size, _located
    cdef Bytes _suffix
    cdef u8 term[64]
    cdef u32 run_starts[129]
    cdef u32 _shared[128]
    cdef u32 _suffix_sizes[128]
    cdef u32 pages[128]
    cdef u32 counts[128]
    cdef u32 fields[128]
    cdef Size position_starts[129]
    cdef int read_terms(self, Size size) except -1 nogil
    cdef int next_term(self, Size run) except -1 nogil
    cdef int read_pages(self) except -1 nogil
    cdef int read_counts(self) except -1 nogil
    cdef int locate_positions(self, Size count) except -1 nogil
    cdef int pass_positions(self) except -1 nogil
    cdef int read_positions(self, Size index, Numbers positions) except -1 nogil
    cdef void copy_out(self, Numbers indexes, Size count, Postings* out) noexcept nogil
    cdef double strength(self, Size index, double average) noexcept nogil

@cython.final
cdef class Scanner:
    cdef PostingBlock block
    cdef Size first, last
    cdef bint term_is_new
    cdef Size _unread, _run
    cdef bint next_run(self) except -1 nogil
    cdef int _next_block(self) except -1 nogil
    cdef int _read_block(self) except -1 nogil
