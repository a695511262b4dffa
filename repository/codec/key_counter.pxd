cimport cython
from repository.codec.bits cimport BitWriter
from repository.codec.interner cimport Interner
from repository.codec.memory cimport View
from repository.native cimport *

@cython.final
cdef class KeyCounter:
    cdef Interner _keys
    cdef BitWriter _counts
    cpdef clear(self)
    cpdef Size get(self, u64 key) noexcept
    cdef Size add(self, u64 key, Size change) except? -1
    cdef inline Size* _count(self, Size number) noexcept
