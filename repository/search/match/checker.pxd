cimport cython
from cpython.time cimport monotonic

@cython.final
cdef class Checker:
    cdef object _check
    cdef double _interval, _due
    cdef int poll(self) except -1 nogil
    cdef int _check_with_gil(self) except -1 with gil
