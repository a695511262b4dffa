cimport cython
from repository.codec.key_counter cimport KeyCounter
from repository.codec.memory cimport Arena, View, to_bytes
from repository.native cimport *

cdef u32 ANCHOR

@cython.final
cdef class Cuts:
    cdef Arena _arena
    cdef Size _count, _size
    cdef Numbers _starts, _ends, _removed
    cdef bytes _text
    cdef Size _following(self, Size offset) noexcept
    cdef Size _moved(self, Size offset) noexcept
    cdef bint _covers(self, Size offset) noexcept
