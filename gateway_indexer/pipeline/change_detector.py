# cython: nonecheck=True, auto_pickle=False, binding=False
"""Says what an exchange shows: a refusal, the page that we have, or a new version. It changes no state."""

from dataclasses import dataclass

import cython

from gateway_indexer.admission import rules
from gateway_indexer.admission.observation import Observation
from gateway_indexer.admission.verdicts import Verdict
from gateway_indexer.extraction import body_hashes
from gateway_indexer.extraction.jobs import LinksOnly, PageJob, Reading
from gateway_indexer.extraction.workers import Task
from gateway_indexer.pipeline import versions
from gateway_indexer.pipeline.versions import Hashes, Version
from gateway_indexer.state.site_state import SiteState

MAX_REMEMBERED_FAILURES = 10_000
_LINKS_A_FAILURE = 50
"""So many remembered links count as one more failure."""
_SCREEN = rules.KIND + rules.REQUEST


@cython.freelist(8)
@cython.cclass
@dataclass
class QueuedExchange:
    observation: Observation
    refusal: Verdict | None
    """From the rules that need nothing but the exchange."""
    is_ours: bool = True
    """False if the exchange is about no page of a configured site."""
    coded_hash: int = 0
    task: Task | None = None
    """Reads the body as a page."""
    sitemap: Task | None = None
    """Reads the body as a sitemap."""


class ChangeDetector:
    def __init__(self, state: SiteState) -> None:
        self._state, self._ledger = state, state.ledger
        self._being_read: set[tuple[int, int]] = set()
        # A body that gave no page, or hung a parser, is not read again at each visit.
        self._failures: dict[int, dict[int, str | LinksOnly]] = {}
        """By the page's key, and then by the body's hash."""
        self._failures_weight = 0

    def screen(self, observation: Observation) -> QueuedExchange:
        queued: QueuedExchange = QueuedExchange.__new__(QueuedExchange)  # Several times faster than its constructor.
        queued.observation, queued.is_ours = observation, True
        queued.refusal = rules.first_refusal(_SCREEN, observation, self._state)
        if queued.refusal is None:
            queued.coded_hash = body_hashes.coded_hash(observation.exchange, observation.address)
        return queued

    def detect(
        self, queued: QueuedExchange, result: Reading | LinksOnly | str | None, unsent: Version | None
    ) -> Verdict | LinksOnly | Hashes | Version | None:
        """Gives a refusal, the hashes of an unchanged page, a new version, or None if a worker must read the body.

        `result` is that worker's. `unsent` is the version of the page that waits to be sent, if one does.
        """
        observation = queued.observation
        coded: cython.longlong = queued.coded_hash
        if queued.refusal and result is None:
            return queued.refusal
        if result is not None:
            self._being_read.discard(_body_of(queued))
        if refusal := queued.refusal or rules.first_refusal(rules.PERMISSION, observation, self._state):
            return refusal
        if (
            result is not None
            and isinstance(result, Reading)
            and result.content
            and 0 < result.content.expires_at <= observation.exchange.time
        ):
            result = "unavailable_after"
        if result is not None and isinstance(result, (str, LinksOnly)):
            self._remember_failure(queued, result)
        if (failures := self._failures.get(observation.address.key)) and (failure := failures.get(coded)):
            return Verdict(failure) if isinstance(failure, str) else failure
        held = self._held_hashes(observation)
        if held and coded in (held.coded, held.body):
            held.coded = coded
            return held
        if isinstance(result, Reading):
            if held and (0 != result.body_hash == held.body or 0 != result.content_hash == held.content):
                return Hashes(coded, result.body_hash, held.content)
            if result.content:
                hashes = Hashes(coded, result.body_hash, result.content_hash)
                return Version(observation, hashes, result.content, result.body_size)
        if unsent and coded in (unsent.hashes.coded, unsent.hashes.body):
            return Version(observation, unsent.hashes, unsent.content, unsent.body_size)
        return None

    def will_need_reading(self, queued: QueuedExchange, unsent: Version | None) -> bool:
        """Whether to start a worker on the body before its turn comes."""
        return _body_of(queued) not in self._being_read and self.detect(queued, None, unsent) is None

    def job(self, queued: QueuedExchange, *, wants_links: bool = False) -> PageJob:
        exchange, address = queued.observation.exchange, queued.observation.address
        assert exchange.body is not None
        self._being_read.add(_body_of(queued))
        held = self._held_hashes(queued.observation)
        coding = exchange.response_headers.get("content-encoding")
        headers, known = body_hashes.content_headers(exchange), held.body if held else 0
        label, site_rules = exchange.media_type or "", body_hashes.content_rules(address)
        # Our own fetches are read in full, and so is a page whose indexed text is its publisher's.
        may_skip_nonces = not (queued.observation.origin or self._ledger.get(address.key).is_published)
        content = held.content if held and may_skip_nonces else 0
        return PageJob(address.url, label, headers, coding, exchange.body, known, wants_links, site_rules, content)

    def _remember_failure(self, queued: QueuedExchange, failure: str | LinksOnly) -> None:
        if self._failures_weight >= MAX_REMEMBERED_FAILURES:
            self._failures.clear()
            self._failures_weight = 0
        if isinstance(failure, LinksOnly):
            failure = LinksOnly(failure.reason, failure.links, [])
            self._failures_weight += len(failure.links) // _LINKS_A_FAILURE
        self._failures.setdefault(queued.observation.address.key, {})[queued.coded_hash] = failure
        self._failures_weight += 1

    def _held_hashes(self, observation: Observation) -> Hashes | None:
        return versions.comparable_hashes(self._ledger.get(observation.address.key), observation)


def _body_of(queued: QueuedExchange) -> tuple[int, int]:
    return queued.observation.address.key, queued.coded_hash
