"""Finding the live pages that the report lists."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import compress

from repository.model import SpanKind
from repository.report.model import MAX_ANCHORS, MAX_LABEL_CHARACTERS, BrokenLinks, PageCount
from repository.search.snapshot import Snapshot
from repository.search.visits import NEVER_VISITED, recent_visits
from repository.segment.link_scan import LinkScan
from repository.segment.outline import link_key
from repository.segment.segment import Segment


@dataclass(slots=True)
class CountedPage:
    segment: Segment
    number: int
    count: float

    @property
    def url(self) -> str:
        return self.segment.url(self.number)

    def described(self) -> PageCount:
        return PageCount(self.url, _title(self.segment.text(self.number)), round(self.count))

    def with_anchors(self, targets: set[int]) -> BrokenLinks:
        page = self.segment.page(self.number)
        anchors: dict[int, str] = {}
        for kind, start, end, link in zip(*[iter(page.spans)] * 4, strict=True):
            if kind >= SpanKind.ANCHOR and page.links[link] in targets and not anchors.get(link):
                anchors[link] = _label(page.text[start:end])
        return BrokenLinks(
            page.url, _title(page.text), round(self.count), [*filter(None, anchors.values())][:MAX_ANCHORS]
        )


def most_visited(snapshot: Snapshot, now: int, limit: int) -> Iterator[CountedPage]:
    """The `limit` most visited of each segment, and any that tie with the last. Faded visits don't count."""
    for part in snapshot.segments:
        least = min(nlargest(limit, compress(part.visit_rates, part.live)), default=NEVER_VISITED)
        for number in compress(range(len(part.visit_rates)), map(least.__le__, part.visit_rates)):
            if part.live[number] and round(visits := recent_visits(part.visit_rates[number], now)):
                yield CountedPage(part.segment, number, visits)


def most_counted(snapshot: Snapshot, counts: Counter[int], limit: int) -> Iterator[CountedPage]:
    """The `limit` live pages with the greatest counts, and any that tie with the last."""
    taken, least = 0, 0
    for key, count in counts.most_common():
        if taken >= limit and count < least:
            return
        if place := snapshot.find(key):
            taken, least = taken + 1, count
            yield CountedPage(place[0].segment, place[1], count)


def still_gone(snapshots: Sequence[Snapshot], keys: set[int]) -> set[int]:
    """Those of the keys that no live page has, as links hold them."""
    parts = [part for snapshot in snapshots for part in snapshot.segments] if keys else []
    return set(map(link_key, keys.difference(*(part.segment.column("key").select(part.live) for part in parts))))


def linking_to(snapshot: Snapshot, targets: set[int]) -> Iterator[CountedPage]:
    """The pages that link to any of the targets, each with the number of them."""
    scan = LinkScan(targets)
    for part in snapshot.segments if targets else ():
        yield from (CountedPage(part.segment, *found) for found in scan.count(part.segment, part.live))


def _title(text: bytes) -> str:
    return _label(text.partition(b"\n")[0])


def _label(text: bytes) -> str:
    return " ".join(text.decode(errors="replace")[:MAX_LABEL_CHARACTERS].split())
