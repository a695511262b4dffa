# cython: boundscheck=True, wraparound=False, nonecheck=True, auto_pickle=False
# mypy: warn-return-any=False
"""Reads HTTP/1.0 and 1.1 from both streams of a connection."""

from typing import TYPE_CHECKING

import cython
from cython.cimports.libc.limits import LLONG_MAX

from gateway_indexer.exchanges.opaque import Opaque

if TYPE_CHECKING:
    from gateway_indexer.exchanges.body import Body
    from gateway_indexer.exchanges.framing import AMBIGUOUS, Framer, declared_length
    from gateway_indexer.exchanges.heads import Head
    from gateway_indexer.exchanges.pairing import Pairing, Request
    from gateway_indexer.exchanges.session import Session
    from gateway_indexer.streams.receiver import Chunk, Receiver
else:
    from cython.cimports.gateway_indexer.exchanges.body import Body
    from cython.cimports.gateway_indexer.exchanges.framing import AMBIGUOUS, Framer, declared_length
    from cython.cimports.gateway_indexer.exchanges.heads import Head
    from cython.cimports.gateway_indexer.exchanges.pairing import Pairing, Request
    from cython.cimports.gateway_indexer.exchanges.session import Session
    from cython.cimports.gateway_indexer.streams.receiver import Chunk, Receiver

_SHORTEST_HEAD = cython.declare(cython.int, 14)
_WEIGHT = cython.declare(cython.int, 480)


@cython.final
@cython.no_gc
@cython.cclass
class Http1(Receiver):
    _session: Session
    _requests: Framer
    _answers: Framer
    _pairing: Pairing
    _uploading: Request | None
    _answer_start: cython.longlong  # Where the last final answer ended, or where we found our place again.
    _is_http: cython.bint
    _requests_refused: cython.bint

    def __init__(self, session: Session, after_gap: bool) -> None:
        self._session = session
        self._requests, self._answers = Framer(True), Framer(False)
        self._pairing = Pairing(session, after_gap)
        self._answer_start = -LLONG_MAX

    @cython.cfunc
    def data(self, side: cython.int, chunk: Chunk) -> cython.bint:
        size: cython.Py_ssize_t = chunk.size
        mattered: cython.bint = (
            self._from_client(chunk) if side == self._session.client_side else self._from_server(chunk)
        )
        if self._is_http:
            self._session.outlet.http_bytes += size - chunk.size
        else:
            self._session.outlet.other_bytes += size - chunk.size
        return mattered

    @cython.cfunc
    def _from_client(self, chunk: Chunk) -> cython.bint:
        framer: Framer = self._requests
        if framer.is_lost() and self._pairing.may_resume_requests and not self._requests_refused:
            framer.resume()
        while chunk.size and not framer.is_lost():
            if framer.in_body():
                framer.read_body(chunk)
            else:
                head = framer.read_head(chunk)
                if head is not None:
                    self._start_request(head)
            self._note_request_end(chunk.offset)
            if framer.is_lost():
                self._count_fault(framer)
                # A server may have found other requests in a malformed one than we did.
                self._requests_refused = self._is_http and framer.fault in ("bad_head", "bad_chunk", "ambiguous_length")
        if framer.is_lost():
            self._pairing.lose_requests()
            chunk.skip(chunk.size)
        return True

    @cython.cfunc
    def _start_request(self, head: Head) -> cython.void:
        self._is_http = True
        self._session.note_request(head.headers)
        length: cython.longlong = declared_length(head)
        if length == AMBIGUOUS:
            self._requests.lose("ambiguous_length")
            return
        self._requests.expect_body(length)
        request: Request = Request.__new__(Request)
        request.head, request.end = head, LLONG_MAX
        request.start, request.ack = self._requests.head_start, self._requests.head_ack
        overlaps: cython.bint = self._answers.in_body() or request.ack + _SHORTEST_HEAD <= self._answer_start
        self._pairing.add_request(request, overlaps)
        self._uploading = request

    @cython.cfunc
    def _note_request_end(self, offset: cython.longlong) -> cython.void:
        if self._uploading is not None and not self._requests.in_body():
            self._uploading.end = offset
            self._uploading = None

    @cython.cfunc
    def _from_server(self, chunk: Chunk) -> cython.bint:
        framer: Framer = self._answers
        if framer.is_lost() and self._pairing.expects_answer_at(chunk.offset):
            framer.resume()
            self._answer_start = chunk.offset
        elif self._answer_start == -LLONG_MAX:
            self._answer_start = chunk.offset
        mattered: cython.bint = False
        while chunk.size and not framer.is_lost():
            if framer.in_body():
                mattered = mattered or (framer.body is not None and framer.body.wanted)
                framer.read_body(chunk)
            else:
                mattered = True
                head = framer.read_head(chunk)
                if head is not None:
                    self._start_answer(head, chunk)
            self._note_answer_end(chunk.offset)
            if self.successor is not None:
                return mattered
            if framer.is_lost():
                self._count_fault(framer)
        if framer.is_lost():
            self._pairing.lose_answers(True)
            chunk.skip(chunk.size)
        return mattered

    @cython.cfunc
    def _start_answer(self, head: Head, chunk: Chunk) -> cython.void:
        self._is_http = True
        if self._session.history_lost:
            self._session.note_challenge(head.headers)
        if head.status < 200 and head.status != 101:
            return
        request = self._pairing.pair(self._answer_start, self._answers.head_start, chunk.ack)
        if request is None:
            self._answers.lose("")  # Without the request's method we cannot tell whether a body follows.
            if head.status == 101:
                self._hand_over(Opaque(self._session))
            return
        method: str = request.head.method
        ends_http: cython.bint = head.status == 101 or (method == "CONNECT" and head.status < 300)
        has_body: cython.bint = not (ends_http or method == "HEAD" or head.status in (204, 304))
        length: cython.longlong = declared_length(head) if has_body else 0
        exchange = self._session.exchange(
            method, request.head.target, request.head.headers, head.status, head.headers, chunk.time
        )
        wanted: cython.bint = has_body and self._session.outlet.wants_body(exchange)
        self._answers.body = Body(exchange, wanted, length, head.weight + request.head.weight)
        if length == AMBIGUOUS:
            self._answers.lose("ambiguous_length")
        else:
            self._answers.expect_body(length)
        if ends_http:
            self._note_answer_end(chunk.offset)
            self._hand_over(Opaque(self._session))

    @cython.cfunc
    def _note_answer_end(self, offset: cython.longlong) -> cython.void:
        body = self._answers.body
        if body is not None and not self._answers.in_body():
            self._answers.body = None
            self._answer_start = offset
            self._pairing.finish(body)

    @cython.cfunc
    def _hand_over(self, successor: Receiver) -> cython.void:
        self._pairing.settle(True)
        self.successor = successor

    @cython.cfunc
    def _count_fault(self, framer: Framer) -> cython.void:
        if framer.fault and (self._is_http or framer.fault == "head_too_large"):
            self._session.count(framer.fault)

    @cython.cfunc
    def gap(self, side: cython.int, offset: cython.longlong, size: cython.longlong) -> cython.void:
        framer: Framer = self._requests if side == self._session.client_side else self._answers
        rest: cython.longlong = framer.gap(size)
        if framer is self._requests:
            self._note_request_end(offset + size - rest)
        else:
            self._note_answer_end(offset + size - rest)
        if not rest:
            return
        if framer is self._requests:
            framer.lose("gap_in_body")
            self._uploading = None
            self._pairing.lose_requests()
        else:
            # The end of a chunked body may be all that is missing, and that needs no request to explain it.
            self._pairing.lose_answers(rest >= _SHORTEST_HEAD and not framer.in_body())
            framer.lose("gap_in_body")
            self._note_answer_end(offset + size)

    @cython.cfunc
    def end(self, side: cython.int) -> cython.void:
        if side != self._session.client_side:
            self._answers.end()
            self._note_answer_end(LLONG_MAX)
            self._pairing.settle(True)

    @cython.cfunc
    def idle(self) -> cython.void:
        self._pairing.settle(not self._answers.in_body())

    @cython.cfunc
    def close(self, reason: str) -> cython.void:
        if reason == "conflicting_data":
            self._pairing.abandon("pairing_abandoned")
        self._answers.lose(reason)
        self._note_answer_end(LLONG_MAX)
        self._pairing.settle(False)

    @cython.cfunc
    @cython.exceptval(check=False)
    def weight(self) -> cython.Py_ssize_t:
        return _WEIGHT + self._requests.weight() + self._answers.weight() + self._pairing.weight()
