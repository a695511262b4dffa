# cython: boundscheck=True, wraparound=False, nonecheck=True, auto_pickle=False, binding=False
# mypy: warn-return-any=False
"""Reads HTTP/1.0 and 1.1 from both streams of a connection."""

import cython

from gateway_indexer.traffic.http.opaque import Opaque

if not cython.compiled:
    from libc.limits import LLONG_MAX
    from libc.string import memcmp

    from gateway_indexer.traffic.http.body import Body
    from gateway_indexer.traffic.http.framing import AMBIGUOUS, Framer, declared_length
    from gateway_indexer.traffic.http.heads import Head, may_start_request, may_start_response, opens_tunnel
    from gateway_indexer.traffic.http.pairing import Pairing, PendingRequest
    from gateway_indexer.traffic.http.session import HttpSession
    from gateway_indexer.traffic.tcp.consumer import Chunk, StreamConsumer


_SHORTEST_HEAD = 14
_OVERHEAD = 480
_IDLE_OVERHEAD = 210


class Http1(StreamConsumer):
    if not cython.compiled:
        _uploading: PendingRequest | None
        _response_start: int  # Where the last final response ended, or where parsing resumed after a loss.
        _unread_end: int  # Where a response that we could not follow is known to end.
        _requests_refused: bool
        _is_cut_off: bool  # The server closes unasked, so it may leave requests unanswered.

    def __init__(self, session: HttpSession, from_start: bool) -> None:
        self._session = session
        self._requests, self._responses = Framer(True), Framer(False)
        self._pairing = Pairing(session, from_start)
        self._response_start = self._unread_end = -LLONG_MAX

    def data(self, side: cython.int, chunk: Chunk) -> cython.bint:
        size: cython.Py_ssize_t = chunk.size
        from_client: cython.bint = side == self._session.client_side
        was_used: cython.bint = self._read_requests(chunk) if from_client else self._read_responses(chunk)
        if self._is_http:
            self._session.context.http_bytes += size - chunk.size
        else:
            self._session.context.other_bytes += size - chunk.size
        return was_used

    def unwanted(self, side: cython.int) -> cython.longlong:
        return 0 if side == self._session.client_side else self._responses.unwanted()

    def step_over(self, side: cython.int, size: cython.longlong) -> None:
        self._responses.gap(size)
        self._session.context.http_bytes += size

    def _read_requests(self, chunk: Chunk) -> cython.bint:
        framer: Framer = self._requests
        if framer.is_lost() and self._pairing.may_resume_requests and not self._requests_refused:
            framer.resume()
        was_used: cython.bint = not framer.steps_over(chunk.size)
        while chunk.size and not framer.is_lost():
            if framer.in_body():
                framer.read_body(chunk)
            else:
                head = framer.read_head(chunk)
                if head is not None:
                    self._start_request(head, chunk.offset)
            self._note_request_end(chunk.offset)
            if framer.is_lost():
                self._count_fault(framer)
                # A server may have found other requests in a malformed one than we did.
                self._requests_refused = framer.fault in ("bad_head", "bad_chunk", "ambiguous_length")
                self._lose_requests(chunk.offset - framer.head_start, False)
        if framer.is_lost():
            self._lose_requests(chunk.size, chunk.size >= _SHORTEST_HEAD and may_start_request(chunk.data, chunk.size))
            chunk.skip(chunk.size)
        return was_used

    def _start_request(self, head: Head, head_end: cython.longlong) -> None:
        self._is_http = True
        self._session.note_request(head.headers)
        length: cython.longlong = declared_length(head)
        if length == AMBIGUOUS:
            self._requests.lose("ambiguous_length")
            return
        self._requests.expect_body(length)
        request: PendingRequest = PendingRequest.__new__(PendingRequest)
        request.head, request.end = head, LLONG_MAX
        request.start, request.ack = self._requests.head_start, self._requests.head_ack
        overlaps: cython.bint = self._responses.in_body() or request.ack + _SHORTEST_HEAD <= self._response_start
        self._pairing.add_request(request, head_end - request.start, overlaps)
        self._uploading = request

    def _note_request_end(self, offset: cython.longlong) -> None:
        if self._uploading is not None and not self._requests.in_body():
            if not self._requests.is_lost():
                self._uploading.end = offset
            self._uploading = None

    def _lose_requests(self, size: cython.longlong, request_began: cython.bint) -> None:
        self._uploading = None
        self._pairing.lose_requests(size, request_began)

    def _read_responses(self, chunk: Chunk) -> cython.bint:
        framer: Framer = self._responses
        if framer.is_lost() and self._pairing.expects_response_at(chunk.offset):
            framer.resume()
            self._response_start, self._unread_end = chunk.offset, -LLONG_MAX
        elif self._response_start == -LLONG_MAX:
            self._response_start = chunk.offset
        if framer.is_lost():
            self._lose_responses(chunk.offset, chunk.size, _starts_final_response(chunk))
        was_used: cython.bint = not framer.steps_over(chunk.size)
        while chunk.size and not framer.is_lost() and self.successor is None:
            if framer.in_body():
                framer.read_body(chunk)
            else:
                head = framer.read_head(chunk)
                if head is not None:
                    self._start_response(head, chunk)
            if framer.is_lost():
                self._count_fault(framer)
                if framer.fault == "stray_bytes":
                    self._pairing.note_stray_bytes()
                self._pairing.lose_responses(framer.body is None)
            self._note_response_end(chunk.offset)
        if framer.is_lost() and self.successor is None:
            if chunk.size >= 5 and memcmp(chunk.data + chunk.size - 5, b"0\r\n\r\n", 5) == 0:
                self._unread_end = chunk.end()
            chunk.skip(chunk.size)
        return was_used

    def _lose_responses(self, offset: cython.longlong, size: cython.longlong, starts_response: cython.bint) -> None:
        """Step over bytes of the server's, and tell whether a response surely began among them."""
        began: cython.bint = starts_response or offset <= self._unread_end < offset + size
        if began:
            self._unread_end = -LLONG_MAX
        self._pairing.lose_responses(began)

    def _start_response(self, head: Head, chunk: Chunk) -> None:
        self._is_http = True
        if self._session.history_lost:
            self._session.note_challenge(head.headers)
        if head.status < 200 and head.status != 101:
            return
        request = self._pairing.pair(self._response_start, self._responses.head_start, chunk.ack)
        if request is None:
            self._responses.lose("")  # Without the request's method we cannot tell whether a body follows.
            length: cython.longlong = declared_length(head)
            if length >= 0:  # Either way, a byte past that belongs to a later response.
                self._unread_end = chunk.offset + length
            if head.status == 101:
                self._hand_over(Opaque(self._session))
        elif head.status == 101 and head.headers.get("upgrade").lower() == "h2c":
            from gateway_indexer.traffic.http.http2 import Http2  # Here, since hpack slows start-up.

            self._hand_over(Http2(self._session, upgraded=request.head))
        else:
            self._is_cut_off = _closes(head) and not _closes(request.head)
            self._start_body(self._session.start_exchange(request.head, head, chunk.time))
            if opens_tunnel(request.head, head):
                self._note_response_end(chunk.offset)
                self._hand_over(Opaque(self._session))

    def _start_body(self, body: Body) -> None:
        self._responses.body = body
        if body.expected == AMBIGUOUS:
            self._responses.lose("ambiguous_length")
        else:
            self._responses.expect_body(body.expected)

    def _note_response_end(self, offset: cython.longlong) -> None:
        body: Body | None = self._responses.body
        if body is not None and not self._responses.in_body():
            self._responses.body = None
            self._response_start = offset
            self._pairing.finish(body)

    def _hand_over(self, successor: StreamConsumer) -> None:
        self._pairing.settle(True)
        self.successor = successor

    def _count_fault(self, framer: Framer) -> None:
        if framer.fault and (self._is_http or framer.fault == "head_too_large"):
            self._session.count(framer.fault)

    def gap(self, side: cython.int, offset: cython.longlong, size: cython.longlong) -> None:
        if side == self._session.client_side:
            self._request_gap(offset, size)
        else:
            self._response_gap(offset, size)

    def _request_gap(self, offset: cython.longlong, size: cython.longlong) -> None:
        framer: Framer = self._requests
        rest: cython.longlong = framer.gap(size)
        self._note_request_end(offset + size - rest)
        if rest:
            self._lose_requests(rest + framer.footprint(), False)  # With the part of a head that had come
            framer.lose("gap_in_body")

    def _response_gap(self, offset: cython.longlong, size: cython.longlong) -> None:
        framer: Framer = self._responses
        rest: cython.longlong = framer.gap(size)
        self._note_response_end(offset + size - rest)
        # A lost FIN or line end between responses is too short to matter.
        if rest >= (_SHORTEST_HEAD if framer.is_between_messages() else 1):
            self._lose_responses(offset + size - rest, rest, not framer.is_lost() and not framer.in_body())
            framer.lose("gap_in_body")
            self._note_response_end(offset + size)

    def end(self, side: cython.int) -> None:
        if side != self._session.client_side:
            self._responses.end()
            self._note_response_end(LLONG_MAX)
            self._pairing.settle(not self._is_cut_off)

    def idle(self) -> None:
        self._pairing.settle(self._responses.is_between_messages() and not self._is_cut_off)
        is_between = self._requests.is_between_messages() and self._responses.is_between_messages()
        if is_between and self._is_http and not self._is_cut_off and self._pairing.is_at_rest():
            self.successor = _IdleHttp1(self)

    def unfold(self, state: cython.longlong, end: cython.longlong) -> StreamConsumer:
        self._resume(end, state >> 16, state & 0xFFFF)
        return self

    def _resume(self, response_start: cython.longlong, shortest_request: cython.int, turns: cython.short) -> None:
        self._is_http, self._response_start = True, response_start
        self._pairing._shortest_request, self._pairing._turns = shortest_request, turns

    def close(self, reason: str) -> None:
        if reason == "conflicting_data":
            self._pairing.abandon("pairing_abandoned")
        self._responses.lose(reason)
        self._note_response_end(LLONG_MAX)
        self._pairing.settle(False)

    def footprint(self) -> cython.Py_ssize_t:
        return _OVERHEAD + self._requests.footprint() + self._responses.footprint() + self._pairing.footprint()


class _IdleHttp1(StreamConsumer):
    """Most open connections are idle, with nothing under way or in doubt. This is all that is kept of one."""

    def __init__(self, http1: Http1) -> None:
        self._session, self._response_start = http1._session, http1._response_start
        self._shortest_request, self._turns = http1._pairing._shortest_request, http1._pairing._turns

    def _wake(self) -> StreamConsumer:
        http1: Http1 = Http1(self._session, True)
        http1._resume(self._response_start, self._shortest_request, self._turns)
        self.successor = http1
        return http1

    def data(self, side: cython.int, chunk: Chunk) -> cython.bint:
        self._wake()
        return False

    def gap(self, side: cython.int, offset: cython.longlong, size: cython.longlong) -> None:
        self._wake().gap(side, offset, size)

    def fold(self, end: cython.longlong) -> cython.longlong:
        if self._response_start != end or not self._session.is_as_opened():
            return 0
        return cython.cast(cython.longlong, self._shortest_request) << 16 | self._turns

    def close(self, reason: str) -> None:
        self._wake().close(reason)

    def footprint(self) -> cython.Py_ssize_t:
        return _IDLE_OVERHEAD


def _closes(head: Head) -> cython.bint:
    options: str = head.headers.get("connection")
    if not options:
        return head.is_http10 and not head.headers.has("connection")
    return options != "keep-alive" and "close" in options.lower()


def _starts_final_response(chunk: Chunk) -> cython.bint:
    return chunk.size >= _SHORTEST_HEAD and may_start_response(chunk.data, chunk.size) and chunk.data[9] != ord("1")
