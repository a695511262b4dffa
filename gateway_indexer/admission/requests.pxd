from gateway_indexer.admission cimport rules
from gateway_indexer.admission.facts cimport SiteFacts
from gateway_indexer.admission.observation cimport Observation


cpdef bint speaks_for_page(Observation observation, SiteFacts facts) except -1
