cimport cython

from gateway_indexer.admission.case cimport Address, Case
from gateway_indexer.change.ledger cimport Entry


@cython.final
cdef class Hashes:
    cdef readonly long long coded, body, content
