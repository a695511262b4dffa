# cython: nonecheck=True, auto_pickle=False, binding=False
"""Counts what became of the exchanges. Totals only: nothing here is about a page or a person."""

from collections import Counter
from collections.abc import Callable

import cython

from gateway_indexer.admission.observation import Observation
from gateway_indexer.admission.sniffing import READABLE_TYPES
from gateway_indexer.admission.verdicts import INDEXED, UNCHANGED, Verdict
from gateway_indexer.traffic.http.model import Exchange

MAX_NAMES = 1000
_NAMED_TYPES = READABLE_TYPES | {"text/css", "application/json"}
_TYPE_FAMILIES = ("javascript", "image", "video", "audio", "font", "xml")

Listener = Callable[[Exchange, Verdict], None]


class _Answers:
    if not cython.compiled:
        count: int
        size: int


class Tally:
    def __init__(self, listener: Listener | None = None) -> None:
        self._verdicts: dict[str, _Answers] = {}
        self.names: Counter[Verdict] = Counter()
        """The refusals that name a cookie, a header or a status."""
        self.totals: Counter[str] = Counter()
        """`exchanges`, `html_bytes`, `sent_bytes`, `pages_removed`, and whatever was dropped at a limit."""
        self._listener = listener
        self._answers: dict[tuple[str, str | None, int, int], _Answers] = {}
        self._reported: Counter[str] = Counter()

    @property
    def verdicts(self) -> Counter[str]:
        """Each exchange counts once, when its verdict is final."""
        return Counter({reason: answers.count for reason, answers in self._verdicts.items()})

    @property
    def skipped(self) -> dict[str, int]:
        return {name: count for name, count in self.verdicts.most_common() if name not in (INDEXED, UNCHANGED)}

    def verdict(self, observation: Observation, verdict: Verdict) -> None:
        reason, detail = verdict.reason, verdict.detail
        answers: _Answers = self._verdicts.get(reason) or self._verdicts.setdefault(reason, _Answers())
        answers.count += 1
        if detail and (verdict in self.names or len(self.names) < MAX_NAMES):
            self.names[verdict] += 1
        if self._listener:
            self._listener(observation.captured, verdict)

    def take_count(self, reason: str) -> int:
        """The exchanges with this verdict, which then count no longer."""
        return self._verdicts.pop(reason, _Answers()).count

    def answer(self, observation: Observation) -> None:
        """Count an answer from one of our own sites for the traffic report."""
        exchange, crawler = observation.exchange, observation.crawler
        media_type = exchange.media_type if len(self._answers) < MAX_NAMES else _family(exchange.media_type)
        size_bits: cython.int = 0
        while exchange.body_size >> size_bits > 0:
            size_bits += 1
        kind = crawler, media_type, exchange.status, size_bits
        answers: _Answers = self._answers.get(kind) or self._answers.setdefault(kind, _Answers())
        answers.count += 1
        answers.size += exchange.body_size

    def take_traffic(self) -> dict[str, int]:
        """The totals since the last call, as `Batch.traffic` names them."""
        traffic: Counter[str] = Counter()
        for (crawler, media_type, status, size_bits), answers in self._answers.items():
            count = answers.count
            traffic[f"bytes.{crawler or 'visitors'}"] += answers.size
            traffic[f"requests.{crawler or 'visitors'}"] += count
            traffic[f"type.{_family(media_type)}"] += count
            traffic[f"status.{status if 100 <= status < 600 else 'other'}"] += count
            if status == 200 and media_type in READABLE_TYPES:
                traffic[f"size.{size_bits}"] += count
        running = Counter({f"verdict.{name}": count for name, count in self.verdicts.items()})
        running["html_bytes"] = self.totals["html_bytes"]
        traffic += running - self._reported
        self._reported = running
        self._answers.clear()
        return dict(traffic)

    @property
    def has_traffic(self) -> bool:
        return bool(self._answers)


def _family(media_type: str | None) -> str:
    if not media_type or media_type in _NAMED_TYPES:
        return media_type or "none"
    return next((family for family in _TYPE_FAMILIES if family in media_type), "other")
