"""A cluster may refuse a call, or flag an answer, whenever the machine stalls. So tests call as its users must.

Only a refusal or a flag is waited out. The first answer that claims to be whole is the one that a test checks.
"""

from contextlib import suppress
from functools import partial
from itertools import chain, islice

from gateway_indexer.delivery.remote import RemoteSink
from repository.api.query_client import RemoteClient
from repository.cluster.transport.tasks import retry
from repository.errors import UnavailableError
from repository.index.reader import IndexReader
from repository.index.storage import Disk
from rigs.cluster import PATIENCE_SECONDS
from rigs.processes import wait_for


def start(cluster, nodes, replicas, *init_options):
    cluster.init(*init_options)
    for node in range(nodes):
        cluster.add_replicas(node, replicas)
    cluster.add_front()
    cluster.wait_until_whole()


def on_disk(cluster, *names):
    return [each for name in names for each in IndexReader(Disk(cluster.directory / name / "index")).snapshots()]


def answered(call, *arguments, unless=("partial", "behind"), **options):
    """The first answer that has none of the flags in `unless`."""

    def attempt():
        with suppress(UnavailableError):
            answer = call(*arguments, **options)
            return [] if any(getattr(answer, flag, False) for flag in unless) else [answer]

    return wait_for(attempt, "an answer", PATIENCE_SECONDS, pause=0.1)[0]


def on_bus(bus, call, *arguments):
    return bus.run(retry(partial(call, *arguments), PATIENCE_SECONDS))


class PatientSink(RemoteSink):
    """Sends a delivery again that was refused for now, as a gateway does."""

    def deliver(self, delivery):
        return answered(super().deliver, delivery)


class PatientClient(RemoteClient):
    def call(self, *arguments):
        return answered(super().call, *arguments)

    def export(self, **options):
        return answered(_begun, partial(super().export, **options))

    def arrivals(self, query):
        return answered(_begun, partial(super().arrivals, query))


def _begun(stream):
    items = stream()
    return chain(list(islice(items, 1)), items)
