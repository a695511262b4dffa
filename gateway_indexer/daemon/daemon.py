"""The gateway's daemon: one loop that takes exchanges from the tap and tends the pipeline."""

import asyncio
import gc
import logging
import time
import traceback
from collections import Counter
from contextlib import AsyncExitStack, closing

from msgspec.structs import replace

from gateway_indexer import heap
from gateway_indexer.config.schema import Config
from gateway_indexer.config.scope import Scope
from gateway_indexer.daemon import account, netlink, process
from gateway_indexer.daemon.capture import Capture
from gateway_indexer.daemon.counters import Counters
from gateway_indexer.daemon.link_monitor import LinkMonitor
from gateway_indexer.daemon.repository_process import RepositoryProcess
from gateway_indexer.daemon.settings import CommandLine, DaemonSettings
from gateway_indexer.daemon.sources import Sources
from gateway_indexer.daemon.uplink import UplinkMeter
from gateway_indexer.extraction.workers import Workers
from gateway_indexer.pipeline.coverage import SiteReport
from gateway_indexer.pipeline.gateway import history_rules, open_gateway
from gateway_indexer.refresh.event_loop import PipelineLoop
from gateway_indexer.traffic.http import dates
from gateway_indexer.traffic.http.model import Exchange
from repository.errors import Error
from repository.runtime.service import Service, start_logging
from repository.runtime.wording import counted

EXCHANGES_A_BLOCK = 128
TRAFFIC_SECONDS = 0.1
"""After so long, refresh, delivery and signals get their turn, however long the backlog is."""
TRAFFIC_PAUSE_SECONDS = 0.02
"""After catching up. A turn for each of the ring's blocks would double the cost of an exchange, and starve workers."""
READING_SECONDS = 1.0
COVERAGE_SECONDS = 3.0
OVERLOAD_WARNING_SECONDS = 60.0
"""The least time between two warnings of overload."""
LAST_DELIVERY_SECONDS = 10.0

log = logging.getLogger(__name__)


def run(command_line: CommandLine) -> None:
    """Runs until SIGTERM or SIGINT."""
    heap.favour_memory()
    start_logging()
    try:
        asyncio.run(_run(command_line, Service()))
    except (Error, OSError):
        raise
    except Exception as bug:
        # Its message could quote a private request, so only its place is told.
        places = (f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(bug.__traceback__))
        raise Error(f"a bug raised {type(bug).__name__} at {' > '.join(places)}") from None


async def _run(command_line: CommandLine, service: Service) -> None:
    async with AsyncExitStack() as resources:
        daemon = Daemon(command_line, service, resources)
        await daemon.start(resources)
        while not service.stop_requested:
            await daemon.take_turn()
        counters = daemon.finish()
    log.info("stopped with %s", counters)  # Only now, since the repository's process logs as it ends.


class Daemon:
    def __init__(self, command_line: CommandLine, service: Service, resources: AsyncExitStack) -> None:
        self._command_line, self._service = command_line, service
        self._settings = settings = command_line.read_settings()
        self._changes = resources.enter_context(closing(netlink.NetlinkEvents()))
        self._link_monitor = self._survey_for(settings)
        self._described_as = ""
        self._capture = Capture(settings, resources)
        process.keep_capabilities_from_children()  # They parse strangers' documents, and answer the public.
        if cause := account.leave_root(settings, command_line.config):
            log.warning("answering searches as root, since %s", cause)
        self._repository: RepositoryProcess | None = None
        if settings.server and settings.target.index:
            self._repository = RepositoryProcess(settings.target.index, settings.server)
            resources.callback(self._repository.close)
        self._uplink = resources.enter_context(closing(UplinkMeter()))
        self._is_out_of_date = False
        workers = Workers(settings.gateway.workers)
        self._state, self._pipeline, self._courier = resources.enter_context(
            open_gateway(settings.destination, Scope(self._config_with_inside()), workers, live=True)
        )
        self._check_target()
        self._loop = PipelineLoop(self._pipeline, workers)
        resources.callback(self._loop.close)
        self._sources = Sources(self._state, self._loop)
        self._capture.start(self._pipeline.wants_body, resources)
        self._unjudged = 0
        self._sites: list[SiteReport] = []
        self._counters = self._at_last_warning = self._read_counts()
        self._next_traffic = self._next_reading = self._next_warning = self._next_coverage = 0.0

    async def start(self, resources: AsyncExitStack) -> None:
        await self._sources.listen(resources)
        self._adapt()
        self._announce()
        gc.freeze()  # A full collection stops the tap, so it should have little to look at.

    async def take_turn(self) -> None:
        await self._wait()
        self._service.alive()
        if self._service.reload_requested:
            with self._service.reloading():
                self._reload()
        self._take_traffic()
        self._pipeline.tick(dates.now())
        now = time.monotonic()
        if now >= self._next_reading:
            self._next_reading = now + READING_SECONDS
            self._check_repository()
            if self._is_out_of_date:
                self._reconfigure()
            self._uplink.sample(now)
            self._report(now)
            heap.return_free_memory()
        self._courier.tick(now, self._uplink.load)
        self._sources.refresher.shown(self._courier.take_shown())
        self._courier.answers += self._sources.questions.exchange(self._courier.take_questions())

    def finish(self) -> Counters:
        """Indexes what has been captured, and delivers it if the repository answers soon."""
        self._spool_the_rest()
        try:
            self._courier.drain(LAST_DELIVERY_SECONDS)
        except Error as error:
            log.warning("%s", error)
        return self._read_counts()

    def _check_target(self) -> None:
        """A repository may be away for now. Waiting would not mend bad credentials, or an index that won't open."""
        target = self._settings.target
        if self._repository:
            self._repository.wait_until_ready(self._service)
            if not self._service.stop_requested:
                self._courier.greet()
        elif target.repository:
            from repository.api.channels import Connection

            Connection(target.repository, target.credentials).close()

    def _check_repository(self) -> None:
        """The service ends with its repository. What has been captured waits in the spool for the next start."""
        try:
            if self._repository and not self._service.stop_requested:
                self._repository.check()
        except Error:
            self._spool_the_rest()
            raise

    def _spool_the_rest(self) -> None:
        self._service.stopping()
        self._loop.close()
        self._feed(self._capture.finish())
        self._sources.refresher.stop()
        self._pipeline.flush()

    async def _wait(self) -> None:
        now = time.monotonic()
        seconds = min(self._pipeline.wait(dates.now()), self._courier.wait(now), max(self._next_reading - now, 0))
        filenos = [self._changes.fileno(), self._service.fileno()]
        if now < self._next_traffic:
            seconds = min(seconds, self._next_traffic - now)
        else:
            filenos += self._capture.filenos()
        await self._loop.wait(filenos, seconds)

    def _take_traffic(self) -> None:
        """Packets cannot wait and refresh can, so a backlog gets more than one block for each of refresh's steps."""
        began_at = time.monotonic()
        if began_at < self._next_traffic:
            self._feed([])  # Changes to the links, and the pipeline's events, do not wait.
            return
        while time.monotonic() < began_at + TRAFFIC_SECONDS:
            self._feed(exchanges := self._capture.take(EXCHANGES_A_BLOCK))
            if len(exchanges) < EXCHANGES_A_BLOCK:
                self._next_traffic = time.monotonic() + TRAFFIC_PAUSE_SECONDS if exchanges else 0.0
                return

    def _feed(self, exchanges: list[Exchange]) -> None:
        if self._changes.happened():  # These exchanges may already come from a new inside network.
            self._link_monitor.survey()
            self._adapt()
        if self._is_out_of_date:  # By the old settings, a new insider would pass for a stranger.
            self._unjudged += len(exchanges)
        else:
            self._sources.refresher.observe(self._pipeline.feed(exchanges, dates.now()))

    def _capture_problem(self) -> str:
        return self._link_monitor.problem if self._capture.is_on else self._capture.problem

    def _survey_for(self, settings: DaemonSettings) -> LinkMonitor:
        gateway = settings.gateway
        link_monitor = LinkMonitor(settings.interfaces, gateway.uplink, gateway.inside is None, settings.servers or ())
        if link_monitor.reads_routes:
            self._changes.include_routes()
        link_monitor.survey()
        if self._command_line.interfaces and link_monitor.problem:  # Someone has just typed it.
            raise Error(link_monitor.problem)
        return link_monitor

    def _config_with_inside(self) -> Config | None:
        config = self._settings.config
        if config is None or config.gateway.inside is not None:
            return config
        return replace(config, gateway=replace(config.gateway, inside=tuple(map(str, self._link_monitor.inside))))

    def _adapt(self) -> None:
        """Brings every part in line with the settings and the links."""
        self._reconfigure()
        self._courier.policy = self._settings.policy
        self._uplink.watch(self._link_monitor.uplinks, self._settings.gateway.uplink_megabits)
        self._capture.listen(self._link_monitor.captured.values(), self._settings.servers)
        if self._capture.is_on and (description := str(self._link_monitor)) != self._described_as:
            self._described_as = description
            log.log(logging.INFO if self._link_monitor.is_whole else logging.WARNING, "%s", description)

    def _reconfigure(self) -> None:
        """The pipeline refuses while its disk is full. It is asked again each second, and gets no traffic meanwhile."""
        config = self._config_with_inside()
        if config and config != self._state.scope.config:
            try:
                self._pipeline.reconfigure(Scope(config))
            except Error as error:
                if not self._is_out_of_date:
                    log.error("%s; the new settings wait until that is mended, and so does indexing", error)
                self._is_out_of_date = True
                return
        self._is_out_of_date = False
        self._courier.history = history_rules(self._state.scope)
        self._sources.adapt()

    def _reload(self) -> None:
        if self._repository:
            self._repository.reload()
        try:
            settings = self._command_line.read_settings()
            link_monitor = self._survey_for(settings)
        except (Error, OSError) as error:
            log.error("%s; the earlier configuration stays in force", error)
            return
        if changed := [key for key, value in settings.fixed.items() if value != self._settings.fixed[key]]:
            log.error("only a restart changes %s; the earlier configuration stays in force", ", ".join(changed))
            return
        self._settings, self._link_monitor = settings, link_monitor
        self._adapt()
        log.info("read the configuration again")

    def _announce(self) -> None:
        settings = self._settings
        if settings.metrics:
            from gateway_indexer.daemon.metrics import registry_of
            from repository.runtime.exporter import offer_metrics

            address = offer_metrics(registry_of(lambda: self._counters), settings.metrics)
            log.info("metrics on http://%s/metrics", address)
        if settings.config is None:
            log.warning("with no configuration this is a trial: every server counts, from any client")
        if self._capture.is_on and settings.gateway.inside is None and not self._link_monitor.uplinks:
            log.warning("no default route shows the way out; if none is to come, set gateway.uplink or gateway.inside")
        if settings.keylog:
            log.warning("following the key log %s, which exposes every session on its server", settings.keylog)
        destination = settings.target.repository or settings.target.index
        if problem := self._capture_problem():
            log.warning("%s", problem)
        if self._capture.is_on and not problem:
            log.info("capturing on %s for %s", ", ".join(self._link_monitor.interfaces), destination)
        else:
            log.info("running by refresh alone for %s", destination)
        self._service.ready(str(self._counters))

    def _report(self, now: float) -> None:
        if now >= self._next_coverage:
            self._next_coverage = now + COVERAGE_SECONDS
            self._read_coverage()
        earlier, self._counters = self._counters, self._read_counts()
        self._courier.sites = self._counters.site_coverage()
        self._courier.counters, self._courier.problems = self._counters.for_repository(), self._counters.problems
        if str(self._counters) != str(earlier):
            self._service.status(str(self._counters))
        dropped = self._counters.packets_dropped - self._at_last_warning.packets_dropped
        shed = self._counters.pages_shed - self._at_last_warning.pages_shed
        if (dropped or shed) and now >= self._next_warning:
            log.warning(
                "fell behind: %s dropped, %s left for a later visit", counted(dropped, "packet"), counted(shed, "page")
            )
            self._at_last_warning, self._next_warning = self._counters, now + OVERLOAD_WARNING_SECONDS

    def _read_coverage(self) -> None:
        """An empty site is logged once for each cause."""
        before = {site.host: site.cause for site in self._sites}
        self._sites = self._pipeline.writer.recorder.coverage.reports(dates.now())
        for site in self._sites:
            if site.problem and site.cause != before.get(site.host):
                log.warning("%s", site.problem)
            elif before.get(site.host) and site.pages_indexed:
                log.info("%s now has pages in the index", site.host)

    def _read_counts(self) -> Counters:
        tally, spool, backlog = self._pipeline.tally, self._courier.spool, self._capture.backlog
        problems = self._capture_problem(), *self._sources.refresher.problems(), *(site.problem for site in self._sites)
        return Counters(
            interfaces={name: name in self._link_monitor.captured for name in self._link_monitor.interfaces},
            traffic=self._capture.reader.totals,
            packets_dropped=self._capture.count_drops(),
            oddities=self._capture.oddities.copy() + Counter(exchange_shed=backlog.others_shed + self._unjudged),
            verdicts=Counter(tally.verdicts) + Counter(overloaded=backlog.pages_shed),
            totals=dict(tally.totals),
            pages=self._state.ledger.pages.total(),
            pages_waiting=len(self._pipeline.writer.waiting),
            spool_batches=spool.count,
            spool_bytes=spool.size,
            uplink_load=self._uplink.load,
            problems=list(filter(None, problems)),
            delivery_failure=str(self._courier.failure) if self._courier.failure else None,
            sites=self._sites,
        )
