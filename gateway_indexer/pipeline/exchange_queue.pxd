cimport cython

from gateway_indexer.pipeline.change_detector cimport QueuedExchange
from gateway_indexer.pipeline.decider cimport Decider


@cython.final
cdef class _Place:
    cdef QueuedExchange queued
    cdef Py_ssize_t size
    cdef _Place next_of_page


@cython.final
cdef class ExchangeQueue:
    cdef Decider _decider
    cdef object _workers, _commits, _waiting
    cdef dict _last_by_key
    cdef bint _is_live
    cdef long long _bytes

    cpdef add(self, QueuedExchange queued)
    cdef _share_body(self, _Place before, QueuedExchange queued)
    cdef _let_overtake(self, _Place place)
    cdef _Place _vacate(self, _Place place)
