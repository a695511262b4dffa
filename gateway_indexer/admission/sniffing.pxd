from gateway_indexer.traffic.http.fields cimport Fields
from gateway_indexer.traffic.http.model cimport Exchange


cpdef bint may_be_document(str url, str media_type, Fields headers) except -1
cpdef bint may_be_sitemap(Exchange exchange) except -1
cdef bint _says_sitemap(str url) except -1
