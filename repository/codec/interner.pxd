cimport cython
from repository.codec.bits cimport BitWriter
from repository.codec.memory cimport Arena
from repository.codec.sorting cimport Sortable, sort
from repository.native cimport *

cdef struct Slot:
    u64 digest
    u32 size
    u32 ordinal  # The string's number plus one, or 0 in an empty slot.

ctypedef u64 Hashes[64]

cdef Size FIRST_SLOTS, GROUP_SIZE
cdef u64 SEED

@cython.final
cdef class Strings:
    cdef Size count
    cdef BitWriter joined, starts
    cdef int add(self, Bytes data, Size size) except -1 nogil
    cdef Bytes data(self, Size number) noexcept nogil
    cdef Size size(self, Size number) noexcept nogil
    cdef bint equal(self, Size one, Size other) noexcept nogil
    cdef Numbers order(self, Arena arena) except NULL nogil
    cdef void _sort(self, Sortable* entries, Sortable* spare, Size count, Size depth) noexcept nogil

@cython.final
cdef class Interner:
    cdef Strings strings
    cdef Arena _arena
    cdef Slot* _slots
    cdef u64 _mask
    cdef Size intern(self, Bytes data, Size size) except -1 nogil
    cdef Size number_of(self, Bytes data, Size size) noexcept nogil
    cdef int intern_all(self, Bytes text, Numbers starts, Numbers ends, Size count, Numbers numbers) except -1 nogil
    cdef inline Size _intern(self, Bytes data, Size size, u64 digest) except -1 nogil
    cdef Size _add(self, Bytes data, Size size, u64 digest, Slot* slot) except -1 nogil
    cdef Slot* _find(self, u64 digest, u32 size) noexcept nogil
    cdef int _grow(self) except -1 nogil

cdef u64 extend_title_hash(u64 digest, u64 term_hash) noexcept nogil
cdef u64 hash_bytes(Bytes data, Size size, u64 seed) noexcept nogil
cdef u64 mix(u64 value) noexcept nogil
cdef u64 _head(Bytes data, Size size) noexcept nogil
