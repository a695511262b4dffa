# cython: nonecheck=True, auto_pickle=False, annotation_typing=False
"""How much of each site is indexed, and what keeps its other pages out. It holds no URL."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from gateway_indexer.admission.observation import Observation
from gateway_indexer.admission.sniffing import READABLE_TYPES
from gateway_indexer.admission.verdicts import VERDICTS, Verdict, remedy_for
from gateway_indexer.config.scope import SiteScope
from gateway_indexer.state.site_state import SiteState
from gateway_indexer.traffic.http.dates import SECOND
from repository.runtime.wording import counted

MAX_PAGES_A_SITE = 10_000
MAX_PAGES = 50_000
MAX_CAUSES = 8
PATIENCE = 10 * SECOND
"""For so long after its first request, a site may have no page."""

_NO_CAUSE = frozenset(
    "indexed unchanged not_get not_modified outdated superseded partial_content robots_file sitemap_file".split()
)
_PAGE_TYPES = ("text/html", "application/xhtml")
_SITE_FILES = ("/robots.txt", "/favicon.ico")


class KeptOut(NamedTuple):
    verdict: str
    name: str
    """Of the cookie or header, or the status."""
    pages: int
    meaning: str
    remedy: str


@dataclass(frozen=True, slots=True)
class SiteReport:
    host: str
    pages_indexed: int
    pages_listed: int
    """At least: a link to a page that nobody has asked for is not counted."""
    kept_out: list[KeptOut]
    cause: str = ""
    """The verdict that leaves a site with traffic and no pages, if it is one."""
    problem: str = ""
    """The same as a sentence, with the remedy."""


class _LatestVerdicts:
    """The latest verdict on each of a site's URLs, for those that were asked for last."""

    def __init__(self) -> None:
        self.by_key: dict[int, tuple[Verdict, bool]] = {}
        self.causes: Counter[Verdict] = Counter()
        self.listed = 0

    def put(self, key: int, verdict: Verdict, is_listed: bool) -> None:
        self.by_key[key] = verdict, is_listed
        self.causes[verdict] += 1
        self.listed += is_listed

    def take(self, key: int) -> bool:
        if (found := self.by_key.pop(key, None)) is None:
            return False
        self.listed -= found[1]
        self.causes[found[0]] -= 1
        if not self.causes[found[0]]:
            del self.causes[found[0]]
        return True


class _SiteRecord:
    def __init__(self, time: int) -> None:
        self.first_seen_at = time
        self.pages = _LatestVerdicts()
        self.other_answer: Verdict | None = None
        """The latest on a request for a page that got none, such as a redirect."""


class Coverage:
    def __init__(self, state: SiteState) -> None:
        self._state = state
        self._sites: dict[str, _SiteRecord] = {}
        self._count = 0

    def note(self, observation: Observation, verdict: Verdict) -> None:
        """Take the verdict so far on an exchange about a URL that is not indexed."""
        exchange, address = observation.exchange, observation.address
        is_page = exchange.status == 200 and exchange.media_type in READABLE_TYPES
        accepted = exchange.request_headers.get("accept")
        if not (is_page or observation.origin or accepted.lstrip().startswith(_PAGE_TYPES)):
            return
        if not address.site or verdict.reason in _NO_CAUSE or exchange.method != "GET" or address.target in _SITE_FILES:
            return
        if (record := self._sites.get(host := address.site.settings.host)) is None:
            record = self._sites[host] = _SiteRecord(exchange.time)
        pages = record.pages
        self._count -= (was_page := pages.take(address.key))
        if not (is_page or (was_page and observation.origin)):  # A terminator may withhold what its server gives.
            record.other_answer = verdict
            return
        if pages.by_key and (len(pages.by_key) >= MAX_PAGES_A_SITE or self._count >= MAX_PAGES):
            self._count -= pages.take(next(iter(pages.by_key)))
        pages.put(address.key, verdict, self._state.is_listed(address))
        self._count += 1

    def note_indexed(self, observation: Observation) -> None:
        address = observation.address
        if address.site and (record := self._sites.get(address.site.settings.host)):
            self._count -= record.pages.take(address.key)

    def reports(self, now: int) -> list[SiteReport]:
        in_sitemaps: Counter[SiteScope | None] = Counter()
        scope = self._state.scope
        for host in {*self._state.ledger.pages, *(site.public_host for site in scope.sites)}:
            in_sitemaps[scope.site_of(host)] += self._state.listings.count_in_sitemaps(host)
        return [self.report(site, now, in_sitemaps[site]) for site in scope.sites]

    def report(self, site: SiteScope, now: int | None = None, in_sitemaps: int = 0) -> SiteReport:
        """With no time, the site has had all its chances."""
        record, indexed = (
            self._sites.get(site.settings.host),
            self._state.page_count(self._state.scope.site_of(site.public_host) or site),
        )
        pages = record.pages if record else _LatestVerdicts()
        kept_out = [_explained(site, verdict, count) for verdict, count in pages.causes.most_common(MAX_CAUSES)]
        is_fault = record and not indexed and (now is None or abs(now - record.first_seen_at) >= PATIENCE)
        fault = self._fault(site, record) if record and is_fault else ("", "")
        return SiteReport(site.public_host, indexed, max(indexed + pages.listed, in_sitemaps), kept_out, *fault)

    def _fault(self, site: SiteScope, record: _SiteRecord) -> tuple[str, str]:
        # Whatever keeps the listed pages out, such as the home page, also leaves all the others unlisted.
        listed = Counter(verdict for verdict, is_listed in record.pages.by_key.values() if is_listed)
        causes = listed or record.pages.causes
        if not (verdict := causes.most_common(1)[0][0] if causes else record.other_answer):
            return "", ""
        cause = _explained(site, verdict, record.pages.causes[verdict])
        named = f"{cause.verdict} ({cause.name})" if cause.name else cause.verdict
        subject = f"{named} keeps out {counted(cause.pages, 'page')}" if causes else f"the latest verdict is {named}"
        problem = f"{site.public_host} has no page in the index: {subject}. {cause.meaning} {cause.remedy}"
        return cause.verdict, problem.strip()


def _explained(site: SiteScope, verdict: Verdict, pages: int) -> KeptOut:
    name = verdict.detail.encode("ascii", "backslashreplace").decode()
    name = "".join(character if character.isprintable() else "?" for character in name)
    return KeptOut(verdict.reason, name, pages, VERDICTS[verdict.reason].meaning, remedy_for(verdict.reason, site))
