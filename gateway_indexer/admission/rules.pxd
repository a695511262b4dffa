from gateway_indexer.admission cimport cookie_header
from gateway_indexer.admission.facts cimport SiteFacts
from gateway_indexer.admission.observation cimport Observation
from gateway_indexer.admission.sniffing cimport may_be_document
from gateway_indexer.traffic.http.model cimport Exchange


cdef dict _verdicts

cpdef first_refusal(tuple rules, Observation observation, SiteFacts facts)
cpdef bint says_noindex(Exchange exchange) except -1
