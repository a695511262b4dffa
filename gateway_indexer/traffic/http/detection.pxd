from libc.string cimport memchr, memcmp
from gateway_indexer.traffic.http.heads cimport may_start_request, may_start_response
from gateway_indexer.traffic.http.session cimport HttpSession
from gateway_indexer.traffic.tcp.consumer cimport Chunk, StreamConsumer

cdef int MAX_GREETING_BYTES, _SNIFF_BYTES, _OVERHEAD
cdef bytes _PROXY_TEXT, _PROXY_BINARY, _HTTP2, _TLS_DATA

cdef class ProtocolDetector(StreamConsumer):
    cdef HttpSession _session
    cdef bytes _opening, _greeting
    cdef bint _at_start

    cdef bint data(self, int side, Chunk chunk) except -1
    cdef inline _read_opening(self, Chunk chunk)
    cdef inline StreamConsumer _choose(self, Chunk chunk)
    cdef inline bint _read_proxy_header(self, Chunk chunk) except -1
    cdef gap(self, int side, long long offset, long long size)
    cdef StreamConsumer unfold(self, long long state, long long end)
    cdef Py_ssize_t footprint(self) noexcept

cdef class MidstreamDetector(StreamConsumer):
    cdef HttpSession _session
    cdef int _last_unread

    cdef bint data(self, int side, Chunk chunk) except -1
    cdef inline _hand_over(self, int client_side, StreamConsumer successor)
    cdef gap(self, int side, long long offset, long long size)
    cdef Py_ssize_t footprint(self) noexcept

cdef bint _starts_with(Chunk chunk, bytes prefix) except? -1
cdef bint _is_opening(Chunk chunk) except? -1
cdef bint _is_proxy_header(Chunk chunk) except? -1
cdef bint _is_request(Chunk chunk) except? -1
cdef bint _is_tls_record(Chunk chunk) except? -1
cdef bint _is_client_hello(Chunk chunk) except? -1
