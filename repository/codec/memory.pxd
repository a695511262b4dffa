from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdlib cimport calloc, free, malloc
from repository.native cimport *

cdef class Arena:
    cdef void** _last
    cdef void* allocate(self, Size size) except NULL nogil
    cdef Buffer buffer(self, Size size) except NULL nogil
    cdef Numbers numbers(self, Size count) except NULL nogil
    cdef Longs longs(self, Size count) except NULL nogil

cdef class View:
    cdef Py_buffer _buffer
    cdef Bytes data
    cdef Size size

cdef bytes to_bytes(const void* data, Size size)
