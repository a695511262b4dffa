# cython: boundscheck=True, wraparound=False, nonecheck=True, auto_pickle=False, binding=False
"""Decides which HTTP/1 request a response belongs to. Where there is doubt, it belongs to none.

While nothing is lost, the two sides are *in sync*: responses follow the order of requests. After a loss, or without
the connection's start, a response is paired only with a request whose ACK number is where that response starts.

That is proof for a client that waits for each response. With a client that pipelines, every pair could be off by one,
and the only sign is one response too many. So these exchanges are *provisional*: they are held until the connection
is idle, and withdrawn if a response turns up that has no request. They are also *suspect* if more requests than
responses may have been lost. Suspect exchanges are released only once every request is seen to have its response.

A *turn* is one request and its response, without pipelining. A connection that is never idle stays provisional, but
after MAX_HELD_EXCHANGES turns its exchanges are released at once, until the next loss.
"""

import cython

if not cython.compiled:
    from libc.limits import INT_MAX

    from gateway_indexer.traffic.http.body import Body
    from gateway_indexer.traffic.http.heads import Head
    from gateway_indexer.traffic.http.session import HttpSession


MAX_PENDING_REQUESTS = 4096
MAX_HELD_EXCHANGES = 64
MAX_HELD_BYTES = 8 << 20

# A client that has taken this many turns with no sign of pipelining is believed to go on so.
_TURNS_FOR_TRUST = 64
_ALL = INT_MAX
_TOO_MANY_TO_COUNT = 1000
# A stray line end and a FIN take up sequence numbers, but are no message.
_SLACK = 4


@cython.no_gc
@cython.freelist(16)
@cython.cclass
class PendingRequest:
    if not cython.compiled:
        head: Head
        start: int
        end: int
        ack: int
        """How much of the server's stream the client had when it began this request."""
        follows_loss: bool
        next: "PendingRequest | None"


@cython.no_gc
@cython.cclass
class Pairing:
    if not cython.compiled:
        _first: PendingRequest | None
        """The requests that await a response are a chain, which costs an idle connection no memory."""
        _last: PendingRequest | None
        _pending: int
        _abandoned: bool
        _provisional: bool
        _suspect: bool
        _is_uncounted: bool
        """Suspect only because the start was missed. Enough turns clear that."""
        _had_loss: bool
        """Something is missing after the point where we began to watch."""
        _unexplained_response: bool
        """The server sent something for which there is no request, unless that turns out to be lost too."""
        _missing_bytes: int
        _request_losses: int
        _shortest_request: int
        _longest_assumed: int
        """The most lost bytes that were taken for one request. A shorter request, later, may put that in doubt."""
        _turns: int
        _synced_turns: int
        """Exchanges since we last had to resynchronise."""
        _pending_footprint: int
        _held_footprint: int
        _held: list[Body] | None
        _unsuspected: int
        """How many held exchanges came before the connection became suspect."""

    def __init__(self, session: HttpSession, from_start: bool) -> None:
        self._session = session
        self._in_sync = from_start
        self._requests_missing = self._is_uncounted = not from_start
        self._shortest_request = INT_MAX
        # Lost requests minus lost responses, since we were last in sync.
        self._balance = 0 if from_start else _TOO_MANY_TO_COUNT
        self.may_resume_requests = True

    def add_request(self, request: PendingRequest, head_size: cython.longlong, overlaps_response: cython.bint) -> None:
        if self._unexplained_response and self._provisional:
            self.abandon("answer_without_request")
        if self._pending >= MAX_PENDING_REQUESTS:
            self.abandon("pipeline_limit")
        if self._abandoned:
            return
        if self._last is None:
            self._first = request
        else:
            overlaps_response |= self._in_sync or request.ack <= self._last.ack
            self._last.next = request
        self._last = request
        self._pipelined |= overlaps_response
        self._count_missing(head_size)
        request.follows_loss = self._requests_missing
        self._requests_missing = self._unexplained_response = False
        self._pending += 1
        self._pending_footprint += request.head.footprint

    def _count_missing(self, head_size: cython.longlong) -> None:
        """Take lost bytes for as many requests as had room in them, going by the shortest that the client has sent."""
        self._shortest_request = min(self._shortest_request, head_size)
        if self._requests_missing:
            count: cython.longlong = max(self._request_losses, self._room_in(self._missing_bytes))
            self._count(count)
            self._longest_assumed = max(self._longest_assumed, min(self._missing_bytes // max(count, 1), INT_MAX))
            self._missing_bytes = self._request_losses = 0
        elif self._provisional and not self._suspect and self._room_in(self._longest_assumed) > 1:
            self._suspect, self._unsuspected = self._turns < _TURNS_FOR_TRUST, 0

    def _room_in(self, size: cython.longlong) -> cython.longlong:
        return (size + self._shortest_request * 3 // 4) // self._shortest_request

    def lose_requests(self, size: cython.longlong, request_began: cython.bint) -> None:
        """The client sent bytes that we cannot place.

        What looks like a request after them may be the body of one whose head is lost, until a response has begun.
        """
        if request_began or self.may_resume_requests or not self._requests_missing:
            self._request_losses = min(self._request_losses + 1, _TOO_MANY_TO_COUNT)
        self._missing_bytes += size
        self._had_loss |= self._provisional or self._in_sync
        self._session.history_lost = self._requests_missing = True
        self.may_resume_requests = self._unexplained_response = False

    def lose_responses(self, response_began: cython.bint) -> None:
        """The server sent bytes that we cannot place."""
        if response_began:
            self._count(-1)
            self._unexplained_response |= self._in_sync and not self._pending and not self._requests_missing
        self._had_loss |= self._provisional or self._in_sync or self._pending > 0
        self._in_sync = False
        self.may_resume_requests = True

    def note_stray_bytes(self) -> None:
        """The server sent something else where a head was due."""
        if self._pending and not self._in_sync:
            self._pipelined = True  # The client sent a request in the middle of a response.
        elif self._provisional and self._in_sync:  # The last head may have been text in a body.
            self._withdraw(0, _ALL)
            self._balance = _TOO_MANY_TO_COUNT

    def expects_response_at(self, offset: cython.longlong) -> cython.bint:
        """Whether a head at this place is more than text in a body whose start was lost."""
        if self._pipelined and self._had_loss:
            self.abandon("loss_in_pipeline")
        return self._last is not None and self._last.ack == offset

    def pair(self, earliest: cython.longlong, start: cython.longlong, ack: cython.longlong) -> PendingRequest | None:
        """The request for a final head at `start`. Only empty lines and 1xx responses came since `earliest`."""
        if self._first is not None and (self._first.follows_loss or not self._in_sync):
            self._in_sync = self._resync(earliest, start)
        if self._in_sync and self._first is not None and ack > self._first.start:
            request: PendingRequest = self._pop()
            self._pipelined |= ack - _SLACK > request.end
            if self._is_uncounted or not self._suspect:
                self._turns = min(self._turns + 1, _TURNS_FOR_TRUST)
            return request
        if self._requests_missing or (self._first is not None and self._first.follows_loss):
            self._session.count("request_lost")
        else:
            self.abandon("answer_without_request")
        self._in_sync = False
        return None

    def _resync(self, earliest: cython.longlong, start: cython.longlong) -> cython.bint:
        while self._first is not None and self._first.ack < earliest:
            head = self._pop().head
            self._had_loss = True
            self._count(1)
            self._session.count("answer_lost")
            if head.method == "CONNECT" or head.headers.has("upgrade"):
                self.abandon("lost_upgrade")  # What follows may be the inside of a tunnel.
        if self._pipelined and self._had_loss:
            self.abandon("loss_in_pipeline")
        if self._first is None or self._first.ack > start:
            self._requests_missing = True
            return False
        self._become_provisional()
        return True

    def _become_provisional(self) -> None:
        if self._suspect:
            if self._balance or self._longest_assumed or self._is_uncounted:
                self._withdraw(self._unsuspected, _ALL)  # This loss may hide the response too many.
        elif self._balance > 0 and self._turns < _TURNS_FOR_TRUST:
            self._suspect, self._unsuspected = True, 0 if self._held is None else len(self._held)
        self._provisional, self._balance, self._synced_turns = True, 0, 0

    def _count(self, requests: cython.longlong) -> None:
        if self._balance < _TOO_MANY_TO_COUNT:
            self._balance = max(min(self._balance + requests, _TOO_MANY_TO_COUNT), -_TOO_MANY_TO_COUNT)

    def _pop(self) -> PendingRequest:
        assert self._first is not None
        request: PendingRequest = self._first
        self._first, request.next = request.next, None
        if self._first is None:
            self._last = None
        self._pending -= 1
        self._pending_footprint -= request.head.footprint
        return request

    def finish(self, body: Body) -> None:
        """Pass on an exchange whose body has ended, or hold it while it is provisional."""
        if not self._provisional:
            self._session.context.exchanges.append(body.finish())
            return
        if self._held is None:
            self._held = []
        self._held.append(body)
        self._held_footprint += body.footprint()
        if self._turns == _TURNS_FOR_TRUST and not self._pipelined:
            self._suspect = False
        if self._synced_turns < MAX_HELD_EXCHANGES:
            self._synced_turns += 1
        elif not (self._pipelined or self._suspect):
            self._release(_ALL)  # The oldest must be released now, and the rest are right if it is.
        while len(self._held) > MAX_HELD_EXCHANGES or (len(self._held) > 1 and self._held_footprint > MAX_HELD_BYTES):
            if self._pipelined or (self._is_in_doubt() and not self._unsuspected):
                self._withdraw(0, 1)
            else:
                self._release(1)
        if self._abandoned:
            self._withdraw(0, _ALL)

    def settle(self, complete: cython.bint) -> None:
        """Release or withdraw what is held, at idle or close. `complete` says that no response can still come."""
        is_even: cython.bint = self._in_sync and not self._pending and not self._requests_missing
        if self._unexplained_response or (self._pipelined and self._had_loss):
            self._withdraw(0, _ALL)
        elif is_even and complete:
            self._release(_ALL)
            self._provisional = self._suspect = self._had_loss = self._is_uncounted = False
            self._longest_assumed = 0
        elif not self._pipelined:
            self._release(self._unsuspected if self._is_in_doubt() else _ALL)

    def is_at_rest(self) -> cython.bint:
        """Whether it is as at a connection's start, but for `_turns` and `_shortest_request`."""
        if self._pending or self._held or self._abandoned or self._pipelined or self._unexplained_response:
            return False
        if self._provisional or self._suspect or self._is_uncounted or self._had_loss or self._requests_missing:
            return False
        if self._balance or self._missing_bytes or self._request_losses or self._longest_assumed:
            return False
        return self._in_sync and self.may_resume_requests

    def _is_in_doubt(self) -> cython.bint:
        return self._suspect and self._had_loss

    def abandon(self, reason: str) -> None:
        """Pair nothing more on this connection."""
        if not self._abandoned:
            self._session.count(reason)
        self._abandoned = self._requests_missing = True
        while self._pending:
            self._pop()
        self._withdraw(0, _ALL)

    def _release(self, count: cython.int) -> None:
        for body in self._take_held(0, count):
            self._session.context.exchanges.append(body.finish())

    def _withdraw(self, start: cython.int, end: cython.int) -> None:
        for _ in self._take_held(start, end):
            self._session.count("pairing_withdrawn")

    def _take_held(self, start: cython.int, end: cython.int) -> list[Body]:
        if self._held is None:
            return []
        taken: list[Body] = self._held[start:end]
        del self._held[start:end]
        for body in taken:
            self._held_footprint -= body.footprint()
        self._unsuspected -= max(min(end, self._unsuspected) - start, 0)
        return taken

    def footprint(self) -> cython.Py_ssize_t:
        return self._pending_footprint + self._held_footprint
