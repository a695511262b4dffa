cimport cython
from repository.codec.memory cimport Arena
from repository.native cimport *
from repository.segment.table cimport PageTable
from repository.codec.sorting cimport Sortable, sort
from repository.search.rank.collapse cimport CopyGroups
from repository.search.candidate cimport Fingerprint

cdef extern from * nogil:
    """
    #define load_acquire(address) __atomic_load_n(address, __ATOMIC_ACQUIRE)
    #define store_release(address, value) __atomic_store_n(address, value, __ATOMIC_RELEASE)
    """
    u64 load_acquire(u64* address)
    void store_release(u64* address, u64 value)

cdef int SPARSENESS

@cython.final
cdef class Fingerprints:
    cdef PageTable _table
    cdef Arena _arena
    cdef Fingerprint* _rows
    cdef Fingerprint* row(self, Size page) except NULL nogil

cdef Size count_copies_in(Fingerprint* rows, Size count, Arena arena, CopyGroups groups) except -1 nogil
cdef void _mark(Buffer sieve, u64 cell) noexcept nogil
