cimport cython

from gateway_indexer.admission.observation cimport Observation, PageAddress
from gateway_indexer.state.ledger cimport Entry
from gateway_indexer.traffic.http.fields cimport Fields


@cython.final
cdef class Hashes:
    cdef public long long coded, body, content


cpdef Hashes known_hashes(Entry entry, PageAddress address)
cpdef Hashes comparable_hashes(Entry entry, Observation observation)
cpdef str public_url(Entry entry, PageAddress address)
cpdef record(Entry entry, Hashes hashes, Fields headers)
cpdef bint is_recorded(Entry entry, Hashes hashes, Fields headers) except -1
cpdef bint confirms(Entry entry, Fields headers) except -1
