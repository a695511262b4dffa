cimport cython
from cpython.time cimport monotonic

cdef int STEPS_A_POLL

@cython.final
cdef class Checker:
    cdef object _check
    cdef double _interval, _due
    cdef int _steps
    cdef int poll(self) except -1 nogil
    cdef int step(self) except -1 nogil
    cdef int _check_with_gil(self) except -1 with gil
