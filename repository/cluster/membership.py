"""Creating a cluster, empty or from indexes, and adding or removing its members."""

import asyncio
import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from nats.js.api import DiscardPolicy

from repository.access.sites import EVERY_SITE, host_of
from repository.cluster.shared.entries import CatalogUpdate, ReplicaState
from repository.cluster.shared.key_value import BUCKET, MissingError
from repository.cluster.shared.layout import ClusterLayout, SharedLayout
from repository.cluster.shared.log import SUBJECTS, Log
from repository.cluster.shared.snapshots import Snapshots
from repository.cluster.transport.bus import Bus
from repository.cluster.transport.leader import STREAM
from repository.cluster.transport.tasks import retry
from repository.errors import Error
from repository.index.catalog import MAX_NODES, Catalog, node_storage, read_catalog
from repository.index.reader import LoadedNode, load, load_index
from repository.index.storage import Disk
from repository.index.writer import NodeWriter
from repository.runtime.locks import lock_directory

MAX_IMPORTED_SITES = 256


async def create_cluster(bus: Bus, copies: int, nodes: int | None, sources: Sequence[Path]) -> tuple[int, int]:
    """The sources' nodes become the cluster's first. Return the numbers of nodes and of pages."""
    with ExitStack() as stack:
        for source in sources:
            read_catalog(Disk(source))  # A mistyped path must not get a lock file.
            stack.enter_context(lock_directory(source, "stop it first, or what it takes from now on is left behind"))
        indexes = [load_index(source) for source in sources]
        catalog = _joined([catalog for catalog, _ in indexes])
        loaded = [node for _, each in indexes for node in each]
        wanted = nodes or catalog.nodes or 1
        if not catalog.nodes <= wanted <= MAX_NODES:
            raise Error(f"this cluster can have from {catalog.nodes or 1} to {MAX_NODES} nodes")
        sites = {network: _sites_in(loaded[number]) for network, number in catalog.networks.items()}
        layout = ClusterLayout(os.urandom(16), copies, replace(catalog, nodes=wanted), sites=sites)
        record = SharedLayout(bus).record
        with suppress(MissingError):
            await retry(record.read)
            raise Error("these NATS servers hold a cluster already")
        room = await retry(bus.capacity.room)
        bus.capacity.limit = room or 0
        layout = replace(layout, store_bytes=bus.capacity.limit)
        await retry(partial(_make_streams, bus, copies))
        loaded += [_empty_node() for _ in range(len(loaded), wanted)]
        await asyncio.gather(*(_start_node(bus, layout, number, node) for number, node in enumerate(loaded)))
        # Last, so that a cluster that was left half made does not exist.
        if not await retry(partial(record.replace, layout, 0)):
            raise Error("these NATS servers hold a cluster already")
    return wanted, sum(len(node.pages) for node in loaded)


async def add_node(bus: Bus) -> int:
    shared = SharedLayout(bus)
    layout = await retry(shared.refresh)
    number = layout.catalog.nodes
    if number >= MAX_NODES:
        raise Error(f"the cluster has {MAX_NODES} nodes, and takes no more")
    await _start_node(bus, layout, number, _empty_node())

    def grown(old: ClusterLayout) -> ClusterLayout:
        return replace(old, catalog=replace(old.catalog, nodes=max(old.catalog.nodes, number + 1)))

    await retry(partial(shared.update, grown))
    return number


async def forget_replica(bus: Bus, name: str) -> None:
    shared = SharedLayout(bus)
    if name not in (await retry(shared.refresh)).replicas:
        raise Error(f"the cluster has no replica {name}")

    def shrunk(old: ClusterLayout) -> ClusterLayout:
        return replace(old, replicas={other: node for other, node in old.replicas.items() if other != name})

    await retry(partial(shared.update, shrunk))


async def _make_streams(bus: Bus, copies: int) -> None:
    with bus.jetstream() as jetstream:
        await jetstream.create_key_value(bucket=BUCKET, replicas=copies, direct=False)
        # When the disks are full, new entries are refused. Old ones go only by trimming.
        await jetstream.add_stream(name=STREAM, subjects=[SUBJECTS], num_replicas=copies, discard=DiscardPolicy.NEW)


async def _start_node(bus: Bus, layout: ClusterLayout, number: int, node: LoadedNode) -> None:
    """Give it a first entry and a snapshot at that entry, so that no replica ever starts from nothing."""
    snapshots, update = Snapshots(bus, number), CatalogUpdate.of(layout.version, layout.catalog)
    await retry(partial(snapshots.make_store, layout.copies))
    position = await retry(partial(Log(bus, number).append, update))
    networks = {network: 0 for network, owner in layout.catalog.networks.items() if owner == number}
    catalog = update.applied_to(replace(layout.catalog, networks=networks))
    state = ReplicaState(os.urandom(8), position, layout.version)

    async def store() -> None:
        revision = 0
        with suppress(MissingError):  # An attempt that was cut short may have left one.
            _, revision = await snapshots.record.read()
        if not await snapshots.store(node, catalog, state, "", (None, revision)):
            raise Error(f"somebody else is making node {number}")

    await retry(store)


def _joined(catalogs: Sequence[Catalog]) -> Catalog:
    audiences = {each.audience for each in catalogs} - {""}
    if len(audiences) > 1:
        raise Error(f"the indexes have different audiences: {', '.join(sorted(audiences))}")
    nodes, networks = 0, dict[str, int]()
    for each in catalogs:
        if twice := networks.keys() & each.networks.keys():
            raise Error(f"the network {min(twice)} is in more than one of the indexes")
        networks |= {network: nodes + number for network, number in each.networks.items()}
        nodes += each.nodes
    newest = max(catalogs, key=lambda each: each.block_lists[-1:], default=Catalog())
    blocks = sorted({block for each in catalogs for block in each.blocks})
    return replace(newest, nodes=nodes, networks=networks, audience=min(audiences, default=""), blocks=blocks)


def _sites_in(node: LoadedNode) -> list[str]:
    profiles = (profile for opened in node.pages.segments.values() for profile in opened.segment.profiles)
    hosts = {host_of(f"http://{profile.site}/") for profile in profiles}
    return sorted(hosts if len(hosts) <= MAX_IMPORTED_SITES else EVERY_SITE)


def _empty_node() -> LoadedNode:
    with tempfile.TemporaryDirectory() as directory:
        storage = node_storage(Disk(Path(directory)), 0)
        NodeWriter.create(storage)
        return load(storage)
