from gateway_indexer.admission.facts cimport SiteFacts
from gateway_indexer.admission.observation cimport Observation
