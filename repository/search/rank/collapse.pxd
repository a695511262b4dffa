cimport cython
from repository.codec.memory cimport Arena
from repository.native cimport *
from repository.search.candidate cimport Candidate, Fingerprint

cdef u64 _LOW_BITS
cdef double _NEAR_COPY, _NAMED_COPY

cdef struct Members:
    u32 best, last, shown, size

cdef struct Listing:
    u64 name
    u32 first, last

cdef struct Listed:
    u32 group, next

@cython.final
cdef class CopyGroups:
    cdef Arena _arena
    cdef Fingerprint* _bests
    cdef Listing* _listings
    cdef Listed* _listed
    cdef Members* members
    cdef Numbers _next
    cdef Size count, _wanted, _mask, _used, _added
    cdef bint _joins
    cdef int open(self, Size pages, Size wanted, bint joins) except -1 nogil
    cdef void add(self, Fingerprint page) noexcept nogil
    cdef list pages(self, Size group)
    cdef Size _group_for(self, Fingerprint page) noexcept nogil
    cdef Listing* _listing(self, u64 name) noexcept nogil
    cdef void _append(self, u64 name, Size group) noexcept nogil
    cdef Size _near(self, u64 name, Fingerprint* page, bint is_named) noexcept nogil

cdef int _filled(u64 signature) noexcept nogil
