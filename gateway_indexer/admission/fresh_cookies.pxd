cimport cython

from gateway_indexer.admission.facts cimport SiteFacts
from gateway_indexer.admission.observation cimport Observation


@cython.final
cdef class FreshCookies:
    cdef dict _redirects

    cpdef observe(self, Observation observation, SiteFacts facts)
