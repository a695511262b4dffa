cimport cython


cdef bytes _MAPPED_IPV4


@cython.final
cdef class Addresses:
    cdef dict _bounds
