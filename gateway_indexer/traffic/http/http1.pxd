from libc.limits cimport LLONG_MAX
from libc.string cimport memcmp
from gateway_indexer.traffic.http.body cimport Body
from gateway_indexer.traffic.http.framing cimport AMBIGUOUS, Framer, declared_length
from gateway_indexer.traffic.http.heads cimport Head, may_start_request, may_start_response, opens_tunnel
from gateway_indexer.traffic.http.pairing cimport Pairing, PendingRequest
from gateway_indexer.traffic.http.session cimport HttpSession
from gateway_indexer.traffic.tcp.consumer cimport Chunk, StreamConsumer

cdef int _SHORTEST_HEAD, _OVERHEAD, _IDLE_OVERHEAD

cdef class Http1(StreamConsumer):
    cdef HttpSession _session
    cdef Framer _requests, _responses
    cdef Pairing _pairing
    cdef PendingRequest _uploading
    cdef long long _response_start, _unread_end
    cdef bint _is_http, _requests_refused, _is_cut_off

    cdef bint data(self, int side, Chunk chunk) except -1
    cdef long long unwanted(self, int side) noexcept
    cdef step_over(self, int side, long long size)
    cdef inline bint _read_requests(self, Chunk chunk) except -1
    cdef inline _start_request(self, Head head, long long head_end)
    cdef inline _note_request_end(self, long long offset)
    cdef inline _lose_requests(self, long long size, bint request_began)
    cdef inline bint _read_responses(self, Chunk chunk) except -1
    cdef inline _lose_responses(self, long long offset, long long size, bint starts_response)
    cdef inline _start_response(self, Head head, Chunk chunk)
    cdef inline _start_body(self, Body body)
    cdef inline _note_response_end(self, long long offset)
    cdef inline _hand_over(self, StreamConsumer successor)
    cdef inline _count_fault(self, Framer framer)
    cdef gap(self, int side, long long offset, long long size)
    cdef inline _request_gap(self, long long offset, long long size)
    cdef inline _response_gap(self, long long offset, long long size)
    cdef end(self, int side)
    cdef idle(self)
    cdef StreamConsumer unfold(self, long long state, long long end)
    cdef inline _resume(self, long long response_start, int shortest_request, short turns)
    cdef close(self, str reason)
    cdef Py_ssize_t footprint(self) noexcept

cdef class _IdleHttp1(StreamConsumer):
    cdef HttpSession _session
    cdef long long _response_start
    cdef int _shortest_request
    cdef short _turns

    cdef inline StreamConsumer _wake(self)
    cdef long long fold(self, long long end) except -1
    cdef bint data(self, int side, Chunk chunk) except -1
    cdef gap(self, int side, long long offset, long long size)
    cdef close(self, str reason)
    cdef Py_ssize_t footprint(self) noexcept

cdef bint _closes(Head head) except? -1
cdef bint _starts_final_response(Chunk chunk) except? -1
