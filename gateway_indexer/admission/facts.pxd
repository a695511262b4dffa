from gateway_indexer.admission.observation cimport PageAddress


cdef class SiteFacts:
    cpdef bint is_blocked(self, PageAddress address) except -1
    cpdef bint robots_forbid(self, PageAddress address) except -1
    cpdef bint is_made_up(self, PageAddress address) except -1
    cpdef bint is_indexed(self, PageAddress address) except -1
