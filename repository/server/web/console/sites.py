"""Each site's health, from what the index holds and what the gateways last said."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from repository.api.backend import Backend
from repository.api.calls import SEARCH
from repository.index.arrival import read_clock
from repository.rpc.v1.admin_pb2 import GatewayStatus, Status, StatusRequest
from repository.rpc.v1.ingest_pb2 import KeptOut
from repository.search.model import SearchRequest

SILENT_MICROSECONDS = 60_000_000
_EVERY_PAGE = SearchRequest("after:1970", limit=1, snippets=False, facets=True, collapse=False, correct=False)


@dataclass(slots=True)
class SiteHealth:
    host: str
    indexed: int = 0
    listed: int | None = None
    """None if no gateway has said."""
    gateways: list[GatewayStatus] = field(default_factory=list)
    causes: dict[tuple[str, str], KeptOut] = field(default_factory=dict)

    @property
    def share(self) -> float:
        return min(self.indexed / self.listed, 1) if self.listed else 0


def read(backend: Backend, _: Mapping[str, str]) -> dict[str, object]:
    status, now = backend.admin.status(StatusRequest()), read_clock()
    gateways = sorted(status.gateways, key=lambda gateway: -gateway.last_contact)
    return {
        "index": status,
        "sites": _sites(gateways, _pages_by_host(backend)),
        "gateways": gateways,
        "problems": list(dict.fromkeys(_problems(status))),
        "now": now,
        "silent_since": now - SILENT_MICROSECONDS,
    }


def _pages_by_host(backend: Backend) -> dict[str, int]:
    """Of the largest hosts."""
    results = backend.client.call(SEARCH, _EVERY_PAGE)
    by_facet = {each.value: each.count for each in results.facets.get("site", [])}
    return by_facet or {hit.site: results.total for hit in results.hits}


def _sites(gateways: list[GatewayStatus], indexed: dict[str, int]) -> list[SiteHealth]:
    """Gateways that share a site see the same pages, so the greatest count stands, and not the sum."""
    sites = {host: SiteHealth(host, pages) for host, pages in indexed.items()}
    for gateway in gateways:
        for coverage in gateway.health.sites:
            site = sites.setdefault(coverage.host, SiteHealth(coverage.host))
            site.indexed = indexed.get(site.host, max(site.indexed, coverage.pages_indexed))
            site.listed = max(site.listed or 0, coverage.pages_listed, site.indexed)
            site.gateways.append(gateway)
            for cause in coverage.kept_out:
                name = cause.verdict, cause.name
                site.causes[name] = max(cause, site.causes.get(name, cause), key=lambda each: each.pages)
    return sorted(sites.values(), key=lambda site: (bool(site.indexed), site.host))


def _problems(status: Status) -> Iterator[str]:
    for gateway in status.gateways:
        yield from gateway.health.problems
    if status.merge_failure:
        yield f"Merges are failing: {status.merge_failure}"
    if status.meaning_failure:
        yield f"Embedding is failing: {status.meaning_failure}"
    if status.nats_warning:
        yield status.nats_warning
    for replica in status.replicas:
        if replica.failure or not replica.up:
            yield f"Replica {replica.name} of node {replica.node}: {replica.failure or 'it does not answer'}"
