"""The repository's Prometheus metrics."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from repository.node.upkeep import Upkeep
from repository.rpc.server import Server
from repository.rpc.v1.admin_pb2 import Status, StatusRequest

_PREFIX = "gateway_indexer_repository"
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)
_INGEST_COUNTS = {
    "batches": "Batches committed",
    "repeated_batches": "Batches that had been committed before",
    "refused_batches": "Batches refused for good, whole or in part",
    "received_bytes": "The size of the batches committed",
    "received_pages": "Versions of pages stored",
}
_NODE_GAUGES = {
    "pages": "Live pages",
    "dead_pages": "Replaced or removed pages that are still on disk",
    "segments": "Segments",
    "segment_bytes": "The size of the segments",
}


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._calls = Counter(f"{_PREFIX}_calls", "Calls and deliveries", ["right", "code"], registry=registry)
        self._seconds = Histogram(
            f"{_PREFIX}_call_seconds", "The time to answer", ["right"], buckets=_BUCKETS, registry=registry
        )

    def observe(self, right: str, code: str, seconds: float) -> None:
        self._calls.labels(right, code).inc()
        self._seconds.labels(right).observe(seconds)

    def watch(self, server: Server, upkeep: Upkeep) -> None:
        self.registry.register(_State(server, upkeep))


class _State(Collector):
    def __init__(self, server: Server, upkeep: Upkeep) -> None:
        self._server, self._upkeep = server, upkeep

    def collect(self) -> Iterator[Metric]:
        status = self._server.admin.status(StatusRequest())
        for name, meaning in _INGEST_COUNTS.items():
            yield CounterMetricFamily(f"{_PREFIX}_{name}", meaning, self._server.receiver.counts[name])
        yield CounterMetricFamily(f"{_PREFIX}_merges", "Merges finished", self._upkeep.merges)
        yield GaugeMetricFamily(f"{_PREFIX}_merge_failing", "1 while merges fail", bool(status.merge_failure))
        for name, meaning in _NODE_GAUGES.items():
            gauge = GaugeMetricFamily(f"{_PREFIX}_{name}", meaning, labels=["node"])
            for number, node in enumerate(status.nodes):
                gauge.add_metric([str(number)], getattr(node, name))
            yield gauge
        yield from _gateway_gauges(status)


def _gateway_gauges(status: Status) -> tuple[Metric, Metric]:
    labels = ["network", "gateway"]
    contact = GaugeMetricFamily(f"{_PREFIX}_gateway_last_contact_timestamp_seconds", "When last heard", labels=labels)
    backlog = GaugeMetricFamily(f"{_PREFIX}_gateway_backlog_bytes", "What waits in its spool", labels=labels)
    # A gateway that lost its state has two records under one name, of which the later counts.
    latest = {(each.network, each.name): each for each in sorted(status.gateways, key=lambda each: each.last_contact)}
    for names, gateway in latest.items():
        contact.add_metric(names, gateway.last_contact / 1e6)
        backlog.add_metric(names, gateway.health.backlog_bytes)
    return contact, backlog
