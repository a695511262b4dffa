from gateway_indexer.admission cimport requests, rules
from gateway_indexer.admission.facts cimport SiteFacts
from gateway_indexer.admission.observation cimport Observation
from gateway_indexer.traffic.http.model cimport Exchange


cpdef bint may_remove(Exchange exchange) except -1
cpdef bint says_gone(Observation observation, SiteFacts facts) except -1
cpdef bint removes(Observation observation, refusal, SiteFacts facts) except -1
