cimport cython

from gateway_indexer.admission.case cimport Case
from gateway_indexer.change.versions cimport Hashes
from gateway_indexer.pipeline.publisher cimport Publisher


@cython.final
cdef class Turn:
    cdef readonly Case case
    cdef public object refusal
    cdef readonly bint is_ours
    cdef public long long coded_hash
    cdef public object task, sitemap
    cdef public Py_ssize_t size


@cython.final
cdef class Judge:
    cdef object _learned, _workers
    cdef Publisher _publisher
    cdef set _being_read
    cdef dict _failures

    cpdef Turn screen(self, Case case)
    cpdef bint settle(self, Turn turn) except -1
    cdef Hashes _known(self, Case case)
