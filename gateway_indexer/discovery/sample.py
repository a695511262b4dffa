"""A dry run of refresh over the sites' lists and first pages. It stores nothing."""

import math
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from msgspec.structs import replace

from gateway_indexer.admission.verdicts import VERDICTS, remedy_for
from gateway_indexer.config.schema import Config, Refresh
from gateway_indexer.config.scope import Scope
from gateway_indexer.extraction.workers import Workers
from gateway_indexer.pipeline.coverage import SiteReport
from gateway_indexer.pipeline.pipeline import Pipeline
from gateway_indexer.refresh.crawler import Crawler
from gateway_indexer.refresh.event_loop import PipelineLoop
from gateway_indexer.refresh.routes import configured_route
from gateway_indexer.refresh.site_client import MAX_REQUESTS_AT_ONCE, RequestSlots, SiteClient
from gateway_indexer.state.database import scratch_state
from gateway_indexer.state.site_state import SiteState
from gateway_indexer.traffic.http.dates import now
from repository.runtime.wording import counted

MAX_PAGES = 25
MAX_SECONDS = 30
_MAX_FAILURES = 2
_TURN_SECONDS = 0.05
_MEANT = ("noindex",)
"""Where other pages are indexed, these are the site's own wish, as for a wiki's edit pages."""


@dataclass(slots=True)
class Sample:
    in_sitemaps: int = 0
    admitted: int = 0
    unread: int = 0
    """The URLs that were found and not fetched."""
    obstacles: tuple[str, ...] = ()

    def __str__(self) -> str:
        if not self.admitted:
            return "Expect no pages yet."
        if self.in_sitemaps >= self.admitted:
            return f"Expect about {counted(self.in_sitemaps, 'page')}, as its sitemaps list."
        if self.unread:
            return f"Expect at least {counted(self.admitted, 'page')}. It links {counted(self.unread, 'more URL')}."
        return f"Expect about {counted(self.admitted, 'page')}."


async def take_samples(config: Config) -> dict[str, Sample]:
    """By host, for the sites that have refresh. They are asked side by side, as the daemon would ask them."""
    view = Refresh(view="same_for_everyone")
    if not (sites := tuple(replace(site, refresh=view) for site in config.sites if site.refresh.is_on)):
        return {}
    scope, workers, slots = Scope(replace(config, sites=sites)), Workers(1), RequestSlots()
    with (
        scratch_state() as db,
        closing(pipeline := Pipeline(state := SiteState(db, scope), workers)),
        closing(loop := PipelineLoop(pipeline, workers)),
    ):
        samples: dict[Crawler, Sample] = {}
        for site in scope.sites:
            route = configured_route(site.public_host, site)
            assert route  # `init` writes no wildcard, and no prefix as a server.
            samples[Crawler(SiteClient(site.public_host, site, route, state, slots), state, loop)] = Sample()
        tasks = {crawler: loop.spawn(_first_pages(crawler, sample)) for crawler, sample in samples.items()}
        deadline = time.monotonic() + MAX_SECONDS * math.ceil(len(sites) / MAX_REQUESTS_AT_ONCE)
        while not all(task.done() for task in tasks.values()) and time.monotonic() < deadline:
            await loop.wait((), _TURN_SECONDS)
            pipeline.feed((), now())
            for crawler, task in tasks.items():
                if crawler.client.failures >= _MAX_FAILURES:
                    task.cancel()
        loop.close()
        pipeline.flush()
        for crawler, sample in samples.items():
            report = pipeline.writer.recorder.coverage.report(crawler.site)
            sample.in_sitemaps = state.listings.count_in_sitemaps(crawler.client.host)
            sample.admitted, sample.obstacles = report.pages_indexed, tuple(_obstacles(crawler, report))
    return {crawler.site.settings.host: sample for crawler, sample in samples.items()}


async def _first_pages(crawler: Crawler, sample: Sample) -> None:
    fetched = 0
    async for remaining in crawler.one_pass(everything=False):
        sample.unread, fetched = remaining, fetched + 1
        if fetched >= MAX_PAGES:
            return


def _obstacles(crawler: Crawler, report: SiteReport) -> Iterator[str]:
    if crawler.client.failures:
        yield f"The site fails to answer: {crawler.client.cause}."
    if report.problem:
        yield report.problem
    elif report.pages_indexed:
        for cause in (each for each in report.kept_out if each.verdict not in _MEANT):
            name = f" ({cause.name})" if cause.name else ""
            yield f"{cause.verdict}{name} kept out {cause.pages} of the first pages. {cause.meaning} {cause.remedy}"
    else:
        for reason in filter(VERDICTS.__contains__, +crawler.pages.counts):
            yield f"{VERDICTS[reason].meaning} {remedy_for(reason, crawler.site)}"
