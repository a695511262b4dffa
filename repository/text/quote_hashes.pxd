cimport cython
from repository.codec.bits cimport BitWriter
from repository.codec.memory cimport Arena, View
from repository.native cimport *
from repository.text.shingles cimport hash_words, shingle

cdef extern from "string.h":
    void* memmem(const void* text, Size size, const void* wanted, Size wanted_size)

ctypedef u64 NameWords[64]

cdef Size RUN_WORDS, MIN_WORDS, _SHORTENED_BLOCKS
cdef u64 _SCATTER

@cython.final
cdef class HashSet:
    cdef Arena _arena
    cdef Numbers _slots
    cdef u32 _mask
    cdef Size count
    cdef inline Numbers _slot(self, u32 digest) noexcept
    cdef bint add(self, u32 digest) noexcept
    cdef bint has(self, u32 digest) noexcept
    cdef bint has_any(self, Numbers hashes, Size count) noexcept
    cdef bint meets(self, bytes packed) noexcept

@cython.final
cdef class LinkSet:
    cdef object _links
    cdef HashSet _sieve
    cdef bint has(self, u64 link) except -1

cpdef HashSet hash_set(bytes packed)
cdef HashSet _runs_of(object words, Size size)
cdef int _put(BitWriter out, u32 digest) except -1
cpdef bytes distinct(bytes packed)
cdef int add_runs(Bytes block, Size size, BitWriter out) except -1
cdef Size _before(Bytes text, Size size, bytes ellipsis) noexcept
cdef int add_whole_name(Bytes block, Size size, BitWriter out) except -1
cdef list _lost_words(View words, HashSet kept_words, HashSet kept_triples)
cpdef bytes name_hashes(list[str] names, object kept=*, bint in_anchor=*)
