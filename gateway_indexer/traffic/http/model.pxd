cimport cython
from gateway_indexer.traffic.http.fields cimport Fields

cdef int _OVERHEAD

@cython.final
cdef class Exchange:
    cdef public long long time, body_size
    cdef public bytes client, server, body, proxied_client
    cdef public str method, url, media_type, body_fault
    cdef public Fields request_headers, response_headers
    cdef public int status, server_port
    cdef public bint logged_in, history_lost, proxied_tls, tls

    cpdef Py_ssize_t head_size(self) except -1
