"""The replica's daemon."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from repository.cluster.replica.follower import Follower
from repository.cluster.replica.handlers import RequestHandlers
from repository.cluster.replica.peers import Peers
from repository.cluster.replica.replica_index import ReplicaDirectory
from repository.cluster.replica.snapshotter import Snapshotter
from repository.cluster.shared.layout import PinnedLayout
from repository.cluster.shared.log import Log
from repository.cluster.shared.replicas import Replicas, node_subject, replica_subject
from repository.cluster.shared.requests import GetStatus
from repository.cluster.shared.snapshots import Snapshots
from repository.cluster.transport.bus import Bus, connected
from repository.cluster.transport.connection import NatsSettings
from repository.cluster.transport.rpc import RpcServer
from repository.cluster.transport.tasks import retry
from repository.errors import Error, UnavailableError
from repository.runtime.service import Service, start_logging

THREADS = 16
MAX_NAME_CHARACTERS = 100


@dataclass(frozen=True, slots=True)
class ReplicaSettings:
    nats: NatsSettings
    directory: Path
    node: int
    name: str
    snapshot_seconds: float


def replicate(settings: ReplicaSettings, announce: Callable[[str], None]) -> None:
    """Run until SIGTERM or SIGINT."""
    if not 0 < len(settings.name) <= MAX_NAME_CHARACTERS or not settings.name.isprintable():
        raise Error(f"a replica's name has from 1 to {MAX_NAME_CHARACTERS} printable characters")
    start_logging()
    service = Service()
    with ExitStack() as closing, connected(settings.nats) as bus:
        layout = PinnedLayout(bus)
        bus.run(_start(bus, layout, settings, closing))
        announce(state := f"{settings.name} follows node {settings.node}")
        for _ in service.run(state):
            bus.run(asyncio.sleep(0))  # So that the watchdog notices an event loop that hangs.
            layout.check()


async def _start(bus: Bus, layout: PinnedLayout, settings: ReplicaSettings, closing: ExitStack) -> None:
    name, node = settings.name, settings.node
    threads = closing.enter_context(ThreadPoolExecutor(THREADS, "replica"))
    asyncio.get_running_loop().set_default_executor(threads)
    replicas = Replicas(bus)
    known = await retry(layout.refresh)
    if node >= known.catalog.nodes:
        raise Error(f"the cluster's nodes are 0 to {known.catalog.nodes - 1}: add one with `cluster add-node`")
    with suppress(UnavailableError):
        await replicas.call(name, GetStatus(None))
        raise Error(f"a replica named {name} is running already: give each its own --name")
    directory = ReplicaDirectory(settings.directory, known.cluster, node)
    closing.callback(directory.close)
    await asyncio.to_thread(directory.open)

    peers = Peers(name, node, layout, replicas)
    follower = Follower(directory, Log(bus, node), Snapshots(bus, node), layout, peers)
    snapshotter = Snapshotter(settings.snapshot_seconds, follower, bus.capacity)
    handlers = RequestHandlers(follower, snapshotter)
    server = RpcServer(bus, handlers.by_type())
    await bus.connection.subscribe(replica_subject(name), server.receive)
    await retry(peers.join)
    await bus.connection.subscribe(node_subject(node), server.receive, queue="replicas")
    for work in (follower.follow(), snapshotter.run(), handlers.expire_sessions()):
        bus.spawn(work)
