"""The traffic report. Nothing in it is about a person."""

from dataclasses import dataclass
from datetime import date

from repository.runtime.times import DAY

MAX_PAGES_LISTED = 10_000
MAX_ANCHORS = 10
MAX_LABEL_CHARACTERS = 200


@dataclass(frozen=True, slots=True)
class ReportRequest:
    limit: int = 10
    """The length of each list of pages."""
    since: int = 0
    until: int = 0
    """The period ends before this. It is widened to whole days in UTC, and 0 leaves an end open."""

    @classmethod
    def of_days(cls, limit: int, first: date | None, last: date | None) -> "ReportRequest":
        def start(day: date, later: int = 0) -> int:
            return max(((day - date(1970, 1, 1)).days + later) * DAY, 1)

        return cls(limit, start(first) if first else 0, start(last, 1) if last else 0)

    @property
    def has_period(self) -> bool:
        return bool(self.since or self.until)

    def covers(self, day: int) -> bool:
        return self.since < day + DAY and (not self.until or day < self.until)


@dataclass(slots=True)
class PageCount:
    url: str
    title: str
    count: int


@dataclass(slots=True)
class CrawlerTraffic:
    name: str
    requests: int
    bytes: int


@dataclass(slots=True)
class NamedCount:
    name: str
    count: int


@dataclass(slots=True)
class SizeClass:
    """Answers with a page of at least half this size, and below it."""

    below_bytes: int
    count: int


@dataclass(slots=True)
class BrokenLinks:
    """A page that links to addresses whose last answer was 404 or 410. Only their hashes are known."""

    url: str
    title: str
    count: int
    anchors: list[str]
    """The text of the first few such links."""


@dataclass(slots=True)
class Report:
    audience: str
    time: int
    """The latest capture time, in microseconds since 1970."""
    pages: int
    requests: int
    bytes: int
    """Of the answers' bodies, as they were sent."""
    html_bytes: int
    """The decoded size of every version that was indexed."""
    sent_bytes: int
    """The size of the batches."""
    most_read: list[PageCount]
    """By recent visits, each of which counts for half after thirty days. Over a period, by its visits."""
    most_changed: list[PageCount]
    """By edits."""
    crawlers: list[CrawlerTraffic]
    media_types: list[NamedCount]
    status_codes: list[NamedCount]
    page_sizes: list[SizeClass]
    pages_with_broken_links: int
    broken_links: list[BrokenLinks]
    refusals: list[NamedCount]
    since: int = 0
    until: int = 0
    behind: bool = False
    """A node of a cluster may lack the latest batches."""


@dataclass(slots=True)
class ReportLink:
    """An address at which a browser can sign in to the console, for this many seconds."""

    url: str
    seconds: int
