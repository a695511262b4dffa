cimport cython
from libc.stdlib cimport qsort
from repository.format.bits cimport Writer
from repository.format.memory cimport Arena
from repository.native cimport *

cdef struct Slot:
    u64 head
    u32 size
    u32 number

cdef struct Sortable:
    u64 head
    Bytes data
    u32 size
    u32 number

cdef u64 SEED

@cython.final
cdef class Strings:
    cdef Size count
    cdef Writer joined, _starts
    cdef int add(self, Bytes data, Size size) except -1 nogil
    cdef Bytes data(self, Size number) noexcept nogil
    cdef Size size(self, Size number) noexcept nogil
    cdef Numbers order(self, Arena arena) except NULL nogil

@cython.final
cdef class Interner:
    cdef Strings strings
    cdef Arena _arena
    cdef Slot* _slots
    cdef int _width
    cdef Size intern(self, Bytes data, Size size) except -1 nogil
    cdef Slot* _find(self, Bytes data, Size size) noexcept nogil
    cdef int _grow(self) except -1 nogil

cdef u64 extend_title_hash(u64 digest, u64 term_hash) noexcept nogil
cdef u64 hash_bytes(Bytes data, Size size, u64 seed) noexcept nogil
cdef u64 mix(u64 value) noexcept nogil
cdef u64 _head(Bytes data, Size size) noexcept nogil
cdef int _compare(const void* first, const void* second) noexcept nogil
