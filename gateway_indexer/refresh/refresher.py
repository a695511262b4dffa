"""A crawler for each site that has refresh turned on."""

from gateway_indexer.pipeline.pipeline import Pipeline
from gateway_indexer.refresh.crawler import Crawler
from gateway_indexer.refresh.steps import SECOND, Loop


class Refresher:
    """One thread uses it, and gives it the time. Call `tick` after `wait`, or when `loop` becomes readable."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.loop = Loop(pipeline.workers)
        self.crawlers: dict[str, Crawler] = {}
        """By the site's public host."""
        self._pipeline = pipeline
        self._resume_at = 0

    def adapt(self, only: str | None = None) -> None:
        """Follow the pipeline's configuration. A site whose table is the same goes on where it was."""
        sites = self._pipeline.learned.scope.sites
        wanted = {
            site.public_host: site for site in sites if site.settings.refresh and only in (None, site.public_host)
        }
        for host, crawler in list(self.crawlers.items()):
            if host not in wanted or wanted[host].settings != crawler.site:
                self.crawlers.pop(host).close()
        for host in wanted.keys() - self.crawlers.keys():
            self.crawlers[host] = Crawler(wanted[host], self._pipeline, self.loop)
        self._resume_at = 0

    def tick(self, now: int) -> None:
        is_woken = self.loop.turn(now)
        if is_woken or now >= self._resume_at:
            for crawler in self.crawlers.values():
                if (is_woken and not crawler.is_idle) or now >= crawler.resume_at:
                    crawler.step()
            self._resume_at = min((crawler.resume_at for crawler in self.crawlers.values()), default=now + 60 * SECOND)

    def wait(self, now: int) -> float:
        return max(self._resume_at - now, 0) / SECOND

    def close(self) -> None:
        for crawler in self.crawlers.values():
            crawler.close()
        self.loop.close()
