"""Carries spooled batches to a sink, and the repository's answers back to the ledger."""

import logging
import random
import socket
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

from gateway_indexer.delivery.health import MAX_PROBLEMS, add_sites, shortened
from gateway_indexer.delivery.inventory import InventoryProgress
from gateway_indexer.delivery.policy import SHORTEST_GREETING_SECONDS, Policy, greeting_delay, retry_delay
from gateway_indexer.state.database import empty_log, transaction
from gateway_indexer.state.delivery import DeliveryState, blocks_of
from gateway_indexer.state.spool import Spool
from repository.access.blocks import Blocks
from repository.errors import Error
from repository.model import Audience, Batch
from repository.rpc.v1.ingest_pb2 import (
    Answer,
    Delivery,
    Health,
    Question,
    Receipt,
    Refusal,
    Settings,
    Shown,
    SiteCoverage,
    SiteHistory,
)
from repository.wire.batch import encode_batch

MAX_DELIVERY_BATCHES = 64
MAX_DELIVERY_BYTES = 4 << 20
"""Several full batches, so that a courier that has fallen behind catches up."""
MAX_SHOWN_KEYS = 65_536
MAX_SHOWN_LOGS = 16
UNSPOOLED_BATCHES = 2
"""The pipeline has one that is being encoded, and one that is gathering."""
POLL_SECONDS = 0.01
"""How often to look for the answer to a delivery."""

log = logging.getLogger(__name__)
# Only a daemon logs. A command hears of the same troubles from `drain`.
log.addHandler(logging.NullHandler())


class Sink(Protocol):
    @property
    def has_hung_up(self) -> bool:
        """Whether the repository has gone since its last receipt. It may come back with another index."""

    def deliver(self, delivery: Delivery) -> Receipt:
        """Block until the batches are on the repository's disk. After an `Error`, the next call starts afresh."""

    def close(self) -> None:
        """Called from another thread than `deliver`, which must then end soon."""


@runtime_checkable
class LocalSink(Protocol):
    def deliver_unencoded(self, delivery: Delivery, batch: Batch, /) -> Receipt: ...


class StateWriter(Protocol):
    """Takes the repository's news. It forgets and adopts inside a transaction on the spool's database."""

    def set_blocks(self, blocks: Blocks, /) -> None: ...

    def forget_everything(self) -> None: ...

    def forget(self, keys: Sequence[int], /) -> None: ...

    def adopt(self, pages: Sequence[tuple[str, int]], /) -> None:
        """The index holds these pages, each a URL and a capture time. The ledger may know some, or know better."""


class _PendingDelivery(NamedTuple):
    positions: list[int]
    inventory_from: int | None
    answers: int
    receipt: Future[Receipt]


class Courier:
    """Used from one thread, which alone touches the database. Only the sink's work happens on another."""

    def __init__(
        self,
        spool: Spool,
        sink: Sink,
        writer: StateWriter,
        *,
        network: str,
        audience: Audience,
        policy: Policy | None = None,
    ) -> None:
        self.policy = policy or Policy("dribble")
        self.counters: dict[str, int] = {}
        """The caller's own counts, which `status` shows."""
        self.problems: list[str] = []
        """What the operator should put right, which `status` shows too."""
        self.sites: list[SiteCoverage] = []
        self.history: list[SiteHistory] = []
        self.answers: list[Answer] = []
        """To the questions of `take_questions`. They go at once, and stay here until a receipt has come."""
        self.failure: Error | None = None
        """Why the last delivery failed, until one succeeds."""
        self.refusals = 0
        """How many batches were refused for good, whole or in part."""
        self.spool, self._sink, self._writer = spool, sink, writer
        self._network, self._audience = network, audience
        self._stored = DeliveryState(spool.db)
        self._bookmark, self._blocks = self._stored.bookmark, blocks_of(self._stored.blocks)
        writer.set_blocks(self._blocks)
        self._settings = Settings()
        self._inventory = InventoryProgress(spool.db)
        self._has_had_receipt = False
        self._shown: dict[int, None] = {}
        self._questions: list[Question] = []
        self._shown_marks: dict[int, int] = {}
        self._background = ThreadPoolExecutor(1, "courier")
        self._pending: _PendingDelivery | None = None
        self._offered: list[Refusal] | None = None
        """From `offer` until `confirm`: what the index refused of that batch."""
        self._greeted = False
        self._last_refusal = ""
        self._failures = 0
        self._next_contact = float("-inf")
        self._quiet_since: float | None = None
        # Batches left by an earlier run may be past their deadline already, so they go at once.
        self._released = spool.newest
        self._held_since: float | None = None
        self._erase_through = self._released if self._blocks.all else 0
        """Batches up to this position may hold blocked pages, so they go at once and leave no trace."""
        self._log_holds_blocked = bool(self._blocks.all)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._sink.close()
        self._background.shutdown()

    def greet(self) -> None:
        """Hear the repository's news now, and any inventory, before anything is compared with the ledger."""
        self._finish(self._pending or self._start())
        while self._inventory.next_key is not None:
            self._finish(self._start())

    def offer(self, batch: Batch) -> Future[bytes] | None:
        """As the spool's `Bypass`, for a sink in this process. The batch is on disk before the ledger has it.

        Its receipt is dropped, and no other is asked for until `confirm`, so the bookmark never passes a batch that the
        ledger lacks. After a crash in between, the repository tells the gateway what it missed.
        """
        if not isinstance(self._sink, LocalSink) or not self._greeted or self.spool.count:
            return None
        if not self._pending:
            self._start()  # For the news of earlier batches, since there may be no pause between them.
        self.spool.next_sequence += 1
        self._offered = []
        delivery = self._delivery({}, history=self.history)
        return self._background.submit(_hand_over, self._sink, delivery, batch, self._offered)

    def confirm(self) -> None:
        self._note_refusals(self._offered or ())
        self._offered = None

    def take_shown(self) -> list[int]:
        """The keys of the pages that were shown in results since the last call. A cluster may repeat some."""
        keys, self._shown = list(self._shown), {}
        return keys

    def take_questions(self) -> list[Question]:
        """Those of the last receipt, which may repeat earlier ones."""
        questions, self._questions = self._questions, []
        return questions

    def tick(self, now: float, load: float = 0.0) -> None:
        """Do whatever is due, without blocking. `now` is monotonic, and `load` the share of the uplink in use."""
        self._release(now, load)
        if self._pending and self._pending.receipt.done():
            try:
                self._finish(self._pending)
                self._quiet_since = now if self._quiet_since is None else self._quiet_since
                self._next_contact = now + greeting_delay(now - self._quiet_since)
            except Error as error:
                self._back_off(error, now)
        elif self._sink.has_hung_up:
            self._next_contact = now
        is_free = not self._pending and self._offered is None
        if is_free and (now >= self._next_contact or (not self.failure and self._has_work())):
            self._start()

    def wait(self, now: float) -> float:
        """The seconds after which to call `tick` again, if nothing is spooled before then."""
        return POLL_SECONDS if self._pending else min(max(self._next_contact - now, 0.0), SHORTEST_GREETING_SECONDS)

    def drain(self, timeout: float | None = None) -> None:
        """Deliver the whole spool now, or raise. What was not delivered stays spooled.

        With no timeout, also wait until the repository ranks as it will from then on.
        """
        deadline = None if timeout is None else time.monotonic() + timeout
        self._released = self.spool.newest
        while self._pending or self.spool.count:
            pending = self._pending or self._start()
            if wait([pending.receipt], None if deadline is None else deadline - time.monotonic()).not_done:
                raise Error(f"the repository did not answer in time; batches left in the spool: {self.spool.count}")
            self._finish(pending)
        if timeout is None:
            self._finish(self._start(settle=True))
        if self.refusals:
            which = "a batch" if self.refusals == 1 else f"{self.refusals:,} batches"
            raise Error(f"the repository refused all or part of {which}: {self._last_refusal}")

    def _has_work(self) -> bool:
        return bool(self.answers) or self._inventory.next_key is not None or self.spool.holds(self._released)

    def _release(self, now: float, load: float) -> None:
        """Let everything spooled so far go, once the oldest of it has been held for long enough."""
        newest = self.spool.newest
        if newest <= self._released:
            self._held_since = None
            return
        if self._held_since is None:
            self._held_since = now
        delay = 0.0 if self._released < self._erase_through else self.policy.under(self._settings).delay(load)
        if now - self._held_since >= delay:
            self._released, self._held_since = newest, None

    def _start(self, *, settle: bool = False) -> _PendingDelivery:
        batches = self.spool.oldest(self._released, MAX_DELIVERY_BATCHES, MAX_DELIVERY_BYTES) if self._greeted else {}
        # The inventory should not list pages that batches in the spool are about to remove.
        is_last = not self.spool.holds(self._released, after=max(batches, default=0))
        inventory_from = self._inventory.next_key if is_last else None
        delivery = self._delivery(
            batches,
            held_blocks=None if self._greeted else self._stored.blocks,
            settle=settle,
            inventory_from=inventory_from,
            answers=self.answers,
            history=self.history if batches else (),
        )
        receipt = self._background.submit(self._sink.deliver, delivery)
        self._pending = _PendingDelivery(list(batches), inventory_from, len(self.answers), receipt)
        return self._pending

    def _delivery(self, batches: dict[int, bytes], **fields: Any) -> Delivery:
        delivery = Delivery(
            gateway=self._stored.gateway,
            run=self.spool.identity,
            network=self._network,
            audience=self._audience,
            bookmark=self._bookmark,
            batches=batches.values(),
            blocks_digest=self._blocks.digest,
            shown_marks=self._shown_marks,
            health=Health(
                name=socket.gethostname(),
                backlog_batches=self.spool.count - len(batches),
                backlog_bytes=self.spool.size - sum(map(len, batches.values())),
                counters=self.counters,
                problems=[shortened(problem) for problem in self.problems[:MAX_PROBLEMS]],
            ),
            **fields,
        )
        add_sites(delivery.health, self.sites)
        return delivery

    def _finish(self, pending: _PendingDelivery) -> None:
        self._pending, self._greeted = None, False
        receipt = pending.receipt.result()
        asked = pending.positions or pending.inventory_from is not None
        if asked or receipt.bookmark != self._bookmark or _has_news(receipt):
            with transaction(self.spool.db):
                self._act_on(receipt, pending)
        self._has_had_receipt = True
        self._note_shown(receipt.shown)
        self._questions = list(receipt.questions)
        del self.answers[: pending.answers]
        is_in_use = receipt.shown.keys or receipt.expect_questions
        if self.failure or receipt.settings != self._settings or _has_news(receipt) or is_in_use:
            self._quiet_since = None
        self._bookmark, self._settings = receipt.bookmark, receipt.settings
        if receipt.HasField("blocks"):
            self._blocks = blocks_of(receipt.blocks)
            self._writer.set_blocks(self._blocks)
        self._erase_blocked(pending, is_new=receipt.HasField("blocks"))
        self._note_refusals(receipt.refusals)
        if self.failure:
            log.info("delivery works again")
        self._greeted, self.failure, self._failures = True, None, 0

    def _note_refusals(self, refusals: Sequence[Refusal]) -> None:
        for refusal in refusals:
            log.warning("the repository refused %s batch: %s", "a" if refusal.whole else "part of a", refusal.reason)
            self.refusals += 1
            self._last_refusal = refusal.reason

    def _act_on(self, receipt: Receipt, pending: _PendingDelivery) -> None:
        positions = pending.positions
        lost = [refusal for refusal in receipt.refusals if refusal.whole]
        for refusal in lost:
            self.spool.keep_as_refused(positions[refusal.batch], refusal.reason)
        # Nobody can say which pages an unreadable batch held.
        if receipt.forget_everything or lost:
            self._writer.forget_everything()
        elif receipt.forget:
            self._writer.forget(list(receipt.forget))
        # Within one run a missed receipt is only a lost answer.
        is_ledger_short = receipt.forget_everything or lost or (receipt.missed_receipt and not self._has_had_receipt)
        if is_ledger_short and pending.inventory_from != 0:
            self._inventory.next_key = 0
        elif pending.inventory_from is not None:
            piece = receipt.inventory
            if piece.pages:
                self._writer.adopt([(page.url, page.seen_at) for page in piece.pages])
            self._inventory.next_key = piece.next_key if piece.HasField("next_key") else None
        if positions:
            self.spool.drop(positions[-1])
        self._stored.bookmark = receipt.bookmark
        if receipt.HasField("blocks"):
            self._stored.blocks = receipt.blocks

    def _erase_blocked(self, pending: _PendingDelivery, *, is_new: bool) -> None:
        """The repository drops a batch's blocked pages, so delivering it is the way to be rid of them."""
        if is_new:
            self._erase_through = self.spool.last_added + UNSPOOLED_BATCHES
            with transaction(self.spool.db):
                self.spool.drop_refused()
        if is_new or self._log_holds_blocked or any(position <= self._erase_through for position in pending.positions):
            self._log_holds_blocked = not empty_log(self.spool.db)

    def _note_shown(self, shown: Shown) -> None:
        self._shown.update(dict.fromkeys(shown.keys[: MAX_SHOWN_KEYS - len(self._shown)]))
        if shown.mark:
            self._shown_marks.pop(shown.log, None)
            self._shown_marks[shown.log] = shown.mark
            if len(self._shown_marks) > MAX_SHOWN_LOGS:
                del self._shown_marks[next(iter(self._shown_marks))]

    def _back_off(self, error: Error, now: float) -> None:
        if str(error) != str(self.failure):
            log.warning("%s; batches wait in the spool", error)
        self.failure = error
        self._failures += 1
        self._next_contact = now + retry_delay(self._failures, random.random())


def _hand_over(sink: LocalSink, delivery: Delivery, batch: Batch, refusals: list[Refusal]) -> bytes:
    with suppress(Error):  # The spool's delivery will meet the same trouble, and report it.
        receipt = sink.deliver_unencoded(delivery, batch)
        if not any(refusal.whole for refusal in receipt.refusals):
            refusals += receipt.refusals
            return b""
    return encode_batch(batch)


def _has_news(receipt: Receipt) -> bool:
    return bool(receipt.forget or receipt.forget_everything or receipt.missed_receipt or receipt.HasField("blocks"))
