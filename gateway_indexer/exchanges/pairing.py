# cython: boundscheck=True, wraparound=False, nonecheck=True, auto_pickle=False
"""Decides which HTTP/1 request an answer belongs to. Where there is doubt, it belongs to none.

While nothing is lost, answers follow the order of requests. After a loss, or without the connection's start, an
answer is paired only with a request that was sent when the client had received exactly all that precedes that answer.
This is proof for a client that waits for each answer. One that pipelines can look the same while every pair is off by
one, and gives itself away only by an answer too many. So such exchanges are on trial: they are held until the
connection falls quiet, and withdrawn if anything turns up that does not fit.
"""

from typing import TYPE_CHECKING

import cython

if TYPE_CHECKING:
    from gateway_indexer.exchanges.body import Body
    from gateway_indexer.exchanges.heads import Head
    from gateway_indexer.exchanges.session import Session
else:
    from cython.cimports.gateway_indexer.exchanges.body import Body
    from cython.cimports.gateway_indexer.exchanges.session import Session

MAX_PENDING_REQUESTS = cython.declare(cython.int, 4096)
MAX_TRIAL_EXCHANGES = cython.declare(cython.int, 64)
MAX_TRIAL_BYTES = cython.declare(cython.Py_ssize_t, 8 << 20)

# A stray line end and a FIN take up sequence numbers, but are no message.
_SLACK = cython.declare(cython.int, 4)


class Request:
    if TYPE_CHECKING:
        head: Head
        start: int
        end: int
        ack: int
        """How much of the server's stream the client had when it began this request."""
        follows_loss: bool


class Pairing:
    if TYPE_CHECKING:
        abandoned: bool
        """Nothing more on this connection can be paired."""
        _on_trial: bool
        _pipelined: bool
        _unexplained_answer: bool
        _pending_weight: int
        _held_weight: int
        _held: list[Body] | None

    def __init__(self, session: Session, after_gap: bool) -> None:
        self._session = session
        self._pending: list[Request] = []
        self._in_step = not session.history_lost
        self._requests_missing = session.history_lost
        self._had_loss = after_gap
        self.may_resume_requests = True

    def add_request(self, request: Request, overlaps_answer: cython.bint) -> cython.void:
        if self._unexplained_answer:
            self._withdraw()
        if len(self._pending) >= MAX_PENDING_REQUESTS:
            self.abandon("pipeline_limit")
        if self.abandoned:
            return
        if overlaps_answer or (
            self._pending and (self._in_step or request.ack <= self._pending[len(self._pending) - 1].ack)
        ):
            self._pipelined = True
        request.follows_loss, self._requests_missing = self._requests_missing, False
        self._pending.append(request)
        self._pending_weight += request.head.weight

    def lose_requests(self) -> cython.void:
        """The client sent bytes that we cannot place.

        What looks like a request after them may be the body of one whose head is lost, until an answer has begun.
        """
        self._session.history_lost = self._requests_missing = True
        self._had_loss = self._had_loss or self._on_trial or self._in_step
        self.may_resume_requests = self._unexplained_answer = False

    def lose_answers(self, substantial: cython.bint) -> cython.void:
        """The server sent bytes that we cannot place. Bytes that are not `substantial` are too few to be a head."""
        if substantial:
            self.may_resume_requests = True
            if self._in_step and not self._pending and not self._requests_missing:
                self._unexplained_answer = True
        self._had_loss = self._had_loss or self._on_trial or self._in_step or len(self._pending) > 0
        self._in_step = False

    def expects_answer_at(self, offset: cython.longlong) -> cython.bint:
        """Whether a head at this place is more than text in a body whose start was lost."""
        for request in self._pending:
            if request.ack >= offset:
                return request.ack == offset
        return False

    def pair(self, earliest: cython.longlong, start: cython.longlong, ack: cython.longlong) -> Request | None:
        """The request for a final head at `start`. Since `earliest` there were only empty lines and interim answers."""
        self.may_resume_requests = True
        if self._pending and (self._pending[0].follows_loss or not self._in_step):
            self._in_step = self._find_step(earliest, start)
        if self.abandoned:
            return None
        if self._in_step and self._pending and ack > self._pending[0].start:
            request: Request = self._pop()
            self._pipelined = self._pipelined or ack - _SLACK > request.end
            return request
        if self._requests_missing or (self._pending and self._pending[0].follows_loss):
            self._session.count("request_lost")
        else:
            self.abandon("answer_without_request")
        self._in_step = False
        return None

    def _find_step(self, earliest: cython.longlong, start: cython.longlong) -> cython.bint:
        while self._pending and self._pending[0].ack < earliest:
            head = self._pop().head
            self._had_loss = True
            self._session.count("answer_lost")
            if head.method == "CONNECT" or "upgrade" in head.headers:
                self.abandon("lost_upgrade")  # What follows may be the inside of a tunnel.
        if self._pipelined and self._had_loss:
            self.abandon("loss_in_pipeline")
        if not self._pending or self._pending[0].ack > start:
            self._requests_missing = True
            return False
        self._on_trial = True
        return True

    def _pop(self) -> Request:
        request: Request = self._pending.pop(0)
        self._pending_weight -= request.head.weight
        return request

    def finish(self, body: Body) -> cython.void:
        """Pass on an exchange whose body has ended, or hold it while it is on trial."""
        if not self._on_trial:
            self._session.outlet.exchanges.append(body.finish())
            return
        if self._held is None:
            self._held = []
        self._held.append(body)
        self._held_weight += body.weight()
        if self.abandoned:
            self._withdraw()
        elif self._pipelined:
            if len(self._held) > MAX_PENDING_REQUESTS:
                self.abandon("pipeline_limit")
        elif not self._had_loss:
            # Every connection that was open before the capture began starts like this, and should not have to wait.
            self._session.outlet.awaiting_block_end[self] = None
        else:
            while len(self._held) > MAX_TRIAL_EXCHANGES or (
                len(self._held) > 1 and self._held_weight > MAX_TRIAL_BYTES
            ):
                oldest: Body = self._held.pop(0)
                self._held_weight -= oldest.weight()
                self._session.outlet.exchanges.append(oldest.finish())

    def settle(self, complete: cython.bint) -> cython.void:
        """End the trial, since the connection is quiet or over. It is `complete` unless we stopped watching early."""
        is_even: cython.bint = complete and self._in_step and not self._pending and not self._requests_missing
        if self._unexplained_answer or (self._pipelined and self._had_loss):
            self._withdraw()
        elif self._pipelined and is_even:
            self._pipelined = False
        self.release()
        if is_even and not self._pipelined:
            self._on_trial = False

    def release(self) -> cython.void:
        """Pass on what is held, unless something speaks against it."""
        if self._held is not None and not self._pipelined and not self._unexplained_answer:
            for body in self._held:
                self._session.outlet.exchanges.append(body.finish())
            self._held, self._held_weight = None, 0

    def abandon(self, reason: str) -> cython.void:
        if not self.abandoned:
            self._session.count(reason)
        self.abandoned = True
        self._pending, self._pending_weight = [], 0
        self._withdraw()

    def _withdraw(self) -> cython.void:
        if self._held is not None:
            self._session.outlet.counters["pairing_withdrawn"] += len(self._held)
        self._held, self._held_weight, self._unexplained_answer = None, 0, False

    @cython.exceptval(check=False)
    def weight(self) -> cython.Py_ssize_t:
        return self._pending_weight + self._held_weight
