"""The life of a repository's server, from its first check to its last signal."""

import logging
import select
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from repository.access.trust import Trust
from repository.addresses import Address
from repository.errors import Error
from repository.exporter import offer_metrics
from repository.ingest.index import Index, open_index
from repository.metrics import Metrics
from repository.rpc.server import Server, check_exposure
from repository.service import Service, start_logging
from repository.web.settings import WebSettings

if TYPE_CHECKING:
    from repository.web.server import WebServer

TURN_SECONDS = 0.5

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Settings:
    index: Path
    listen: Address
    nodes: int | None = None
    credentials: Path | None = None
    metrics: Address | None = None
    web: WebSettings | None = None


def serve(settings: Settings, announce: Callable[[str], None]) -> None:
    """Run until SIGTERM or SIGINT. `announce` is told each address once it is open, that of gRPC last."""
    start_logging()
    service, metrics = Service(), Metrics()
    trust = Trust(settings.credentials) if settings.credentials else None
    check_exposure(settings.listen, trust)
    with ExitStack() as stack:
        index = stack.enter_context(open_index(settings.index, settings.nodes))
        web = _open_web(index, settings.web, metrics) if settings.web else None
        exposed = bool(settings.web and settings.web.is_exposed)
        link = web.report_link if web else None
        server = Server(index, settings.listen, trust, metrics.observe, exposed=exposed, report_link=link)
        stack.callback(server.stop)
        if web:
            # Only now, since the server has refused a trial index that would be exposed.
            stack.enter_context(web.serving())
            announce(f"search on {web.url}")
        if settings.metrics:
            metrics.watch(server, index.upkeep)
            announce(f"metrics on http://{offer_metrics(metrics.registry, settings.metrics)}/metrics")
        announce(f"listening on {server.address}")
        service.ready(f"listening on {server.address}")
        while not service.stop_requested:
            select.select([service], [], [], TURN_SECONDS)
            service.alive()
            if service.reload_requested:
                with service.reloading():
                    _reload(trust)
            if trust:
                trust.refresh()
                server.gate.end_streams()
        service.stopping()
        log.info("stopping")


def _open_web(index: Index, settings: WebSettings, metrics: Metrics) -> "WebServer":
    from repository.web.server import WebServer

    return WebServer(index, settings, metrics.observe)


def _reload(trust: Trust | None) -> None:
    if not trust:
        return
    try:
        trust.reload()
        log.info("read the credentials again")
    except Error as error:
        log.error("%s; the earlier credentials stay in force", error)
