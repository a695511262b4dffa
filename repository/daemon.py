"""The life of a repository's server, from its first check to its last signal."""

import logging
import select
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from prometheus_client import start_http_server

from repository.access.trust import Trust
from repository.addresses import Address
from repository.errors import Error
from repository.ingest.index import open_index
from repository.metrics import Metrics
from repository.rpc.server import Server, check_exposure
from repository.service import Service, start_logging

TURN_SECONDS = 0.5

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Settings:
    index: Path
    listen: Address
    nodes: int | None = None
    credentials: Path | None = None
    metrics: Address | None = None


def serve(settings: Settings, announce: Callable[[str], None]) -> None:
    """Run until SIGTERM or SIGINT. `announce` is told each address once it is open, that of gRPC last."""
    start_logging()
    service, metrics = Service(), Metrics()
    trust = Trust(settings.credentials) if settings.credentials else None
    check_exposure(settings.listen, trust)
    with ExitStack() as stack:
        index = stack.enter_context(open_index(settings.index, settings.nodes))
        server = Server(index, settings.listen, trust, metrics.observe)
        stack.callback(server.stop)
        if settings.metrics:
            metrics.watch(server, index.upkeep)
            announce(f"metrics on http://{_offer_metrics(metrics, settings.metrics)}/metrics")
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


def _offer_metrics(metrics: Metrics, address: Address) -> Address:
    try:
        http, _ = start_http_server(address.port, address.host, metrics.registry)
    except OSError as error:
        raise Error(f"cannot offer metrics on {address}: {error.strerror}") from error
    return address._replace(port=http.server_port)


def _reload(trust: Trust | None) -> None:
    if not trust:
        return
    try:
        trust.reload()
        log.info("read the credentials again")
    except Error as error:
        log.error("%s; the earlier credentials stay in force", error)
