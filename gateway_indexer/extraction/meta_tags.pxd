cimport cython
from gateway_indexer.extraction.markup cimport MarkupReader

cdef unsigned int HIDDEN, TIME, TARGET, RELATION, NAME, ITEM_PROPERTY, VALUE, CLASS
cdef unsigned int ROBOTS, MODIFIED, TIME_MODIFIED, ANY_TIME, DATES, ADDRESSES
cdef Py_ssize_t BYLINE_BYTES

@cython.final
cdef class MetaTags:
    cdef dict _values
    cdef list _robots
    cdef Py_ssize_t _first_time_at
    cdef int add(self, MarkupReader tag, unsigned int effects, Py_ssize_t place) except? -1
