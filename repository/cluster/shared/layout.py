"""Who is in the cluster, and which network belongs to which node."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from repository.access.sites import covers
from repository.cluster.shared.key_value import KeyValueRecord
from repository.cluster.transport.bus import Bus
from repository.errors import Error
from repository.index.arrival import read_clock
from repository.index.catalog import Catalog


@dataclass(frozen=True, slots=True)
class ClusterLayout:
    cluster: bytes
    """A random name, so that a replica's directory is never used with another cluster."""
    copies: int
    """How many NATS servers keep each stream."""
    catalog: Catalog
    version: int = 0
    """The time of the last change, not a counter, so that it still grows after JetStream has lost a version."""
    sites: dict[str, list[str]] = field(default_factory=dict)
    """Every site that each network has been allowed to write."""
    replicas: dict[str, int] = field(default_factory=dict)
    """The node of each replica, by the replica's name."""
    store_bytes: int = 0
    """The servers' max_file_store, as last measured, or 0."""
    last_request: int = 0
    """A hash of the operator's latest change of settings, by which a repeat of it is known."""

    def replicas_of(self, node: int) -> list[str]:
        return sorted(name for name, number in self.replicas.items() if number == node)

    def with_replica(self, name: str, node: int) -> "ClusterLayout":
        return replace(self, replicas=self.replicas | {name: node})

    def nodes_in_use(self) -> list[int]:
        """The nodes with a replica or a network. Only their absence makes an answer partial."""
        return sorted({*self.replicas.values(), *self.catalog.networks.values()})

    def overlapping_nodes(self, network: str) -> set[int]:
        """The other nodes that may hold pages of the network's sites."""
        ours, nodes = set(self.sites[network]), self.catalog.networks
        return {
            nodes[other]
            for other, theirs in self.sites.items()
            if any(covers(ours, site) for site in theirs) or any(covers(theirs, site) for site in ours)
        } - {nodes[network]}


class SharedLayout:
    """The layout in the key-value store, and the latest that this process has seen of it."""

    def __init__(self, bus: Bus) -> None:
        self.record, self._capacity = KeyValueRecord(bus, "layout", ClusterLayout), bus.capacity
        self.latest = ClusterLayout(b"", 0, Catalog(), version=-1)

    async def refresh(self) -> ClusterLayout:
        return await self.update(lambda layout: layout)

    async def update(self, change: Callable[[ClusterLayout], ClusterLayout], *, rewrite: bool = False) -> ClusterLayout:
        """Where JetStream has lost a version that this process saw, that version is put back."""
        while True:
            seen = self.latest
            stored, revision = await self.record.read()
            self._observe(stored)
            old = seen if seen.cluster == stored.cluster and seen.version > stored.version else stored
            new = change(old)
            if new == stored and not rewrite:
                return stored
            if new != old:
                new = replace(new, version=max(read_clock(), old.version + 1))
            if await self.record.replace(new, revision):
                return self._observe(new)

    def _observe(self, layout: ClusterLayout) -> ClusterLayout:
        if layout.version > self.latest.version:
            self.latest, self._capacity.limit = layout, layout.store_bytes
        return layout


class PinnedLayout(SharedLayout):
    """For a process whose data belongs to the first cluster that it finds. It may reconnect to another."""

    _is_replaced = False

    def check(self) -> None:
        if self._is_replaced:
            raise Error("these NATS servers now hold another cluster: start the replica on an empty directory")

    def _observe(self, layout: ClusterLayout) -> ClusterLayout:
        self._is_replaced |= self.latest.cluster not in (b"", layout.cluster)
        self.check()
        return super()._observe(layout)
