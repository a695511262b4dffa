cimport cython
from repository.codec.bits cimport BitWriter
from repository.codec.memory cimport Arena, View
from repository.native cimport *
from repository.text.shingles cimport shingle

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
    cdef bint has_any(self, bytes packed) noexcept

cpdef HashSet hash_set(bytes packed)
cdef HashSet _runs_of(object words, Size size)
cdef int _put(BitWriter out, u32 digest) except -1
cpdef bytes distinct(bytes packed)
cpdef bytes runs_in(bytes block, object words)
cdef list _lost_words(View words, HashSet kept_words, HashSet kept_triples)
cpdef bytes name_hashes(list[str] names, object kept=*, bint in_anchor=*)
