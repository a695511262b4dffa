cimport cython
from gateway_indexer.traffic.http.body cimport Body
from gateway_indexer.traffic.http.fields cimport Fields, media_type_of
from gateway_indexer.traffic.http.framing cimport declared_length
from gateway_indexer.traffic.http.heads cimport Head, opens_tunnel
from gateway_indexer.traffic.http.model cimport Exchange

@cython.final
cdef class ReaderContext:
    cdef readonly object wants_body, counters, resumptions, awaiting_keys
    cdef public object keys
    cdef public list exchanges
    cdef public long long http_bytes, encrypted_bytes, other_bytes

@cython.final
cdef class HttpSession:
    cdef readonly ReaderContext context
    cdef bytes _client, _server, proxied_client
    cdef unsigned short _client_port, _server_port
    cdef char client_side, joined_late
    cdef bint tls, logged_in, history_lost, proxied_tls

    cdef set_client_side(self, int side)
    cdef bint is_as_opened(self) noexcept
    cpdef count(self, str name)
    cpdef note_request(self, Fields headers)
    cpdef note_challenge(self, Fields headers)
    cpdef Body start_exchange(self, Head request, Head response, long long time)
    cdef str _url(self, str method, str target, str host)

cdef bint _names_login(str value) except? -1
cdef bint _is_plain(str text, bint is_host) except? -1
