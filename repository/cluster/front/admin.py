"""The operator's calls, in a cluster."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from google.protobuf.message import Message
from xxhash import xxh3_64_intdigest

from repository.cluster.front.router import NodeRouter
from repository.cluster.front.takedown import take_down
from repository.cluster.shared import requests
from repository.cluster.shared.entries import CatalogUpdate, ResendEntry
from repository.cluster.shared.layout import ClusterLayout
from repository.cluster.shared.log import stream_end
from repository.errors import Error, UnavailableError
from repository.index.catalog import Catalog
from repository.ingest.admin import Admin, CatalogChange, networks_by_node
from repository.ingest.status import describe_catalog
from repository.rpc.v1.admin_pb2 import (
    Done,
    GatewayStatus,
    NodeStatus,
    ResendRequest,
    Status,
    StatusRequest,
)


class ClusterAdmin(Admin):
    def __init__(self, router: NodeRouter) -> None:
        self._router, self._bus, self._layout = router, router.bus, router.layout

    def status(self, _: StatusRequest) -> Status:
        return self._bus.run(self._status())

    def _catalog(self) -> Catalog:
        return self._bus.run(self._router.retry(self._layout.refresh)).catalog

    def _update(self, change: CatalogChange, request: Message) -> None:
        digest = xxh3_64_intdigest(type(request).__name__.encode() + request.SerializeToString(deterministic=True))
        self._bus.run(self.publish(change, request=digest))

    def _block(self, change: CatalogChange, *, erase: bool) -> int:
        return self._bus.run(take_down(self._router, change, erase=erase))

    def resend(self, request: ResendRequest) -> Done:
        layout = self._bus.run(self._router.retry(self._layout.refresh))
        for node in networks_by_node(layout.catalog, request.network):
            self._bus.run(self._router.append(node, ResendEntry(request.network)))
        return Done()

    async def publish(self, change: CatalogChange, *, erase: bool = False, request: int = 0) -> None:
        """Each node applies the change before any later batch, and before this returns unless it is down."""

        def changed(old: ClusterLayout) -> ClusterLayout:
            try:
                return replace(old, catalog=change(old.catalog), last_request=request)
            except Error:
                # An earlier try, here or at another front end, has already removed what this one cannot find.
                if request and request == old.last_request:
                    return old
                raise

        layout = await self._router.update_layout(changed)
        update = CatalogUpdate.of(layout.version, layout.catalog, erase=erase)

        async def apply(node: int) -> None:
            position = await self._router.append(node, update)
            with suppress(UnavailableError):
                await self._router.result(node, position.last, seconds=0)

        await asyncio.gather(*map(apply, range(layout.catalog.nodes)))

    async def _status(self) -> Status:
        through = None
        with suppress(UnavailableError):
            await self._layout.refresh()
            through, _ = await stream_end(self._bus)
        layout = self._layout.latest
        status = describe_catalog(layout.catalog)
        status.nats_warning = self._bus.connection.server_warning
        calls = (self._router.each(node, requests.GetStatus(through)) for node in range(layout.catalog.nodes))
        for node, answers in enumerate(await asyncio.gather(*calls)):
            _add_node(status, layout, node, {name: Status.FromString(data) for name, data in answers.items()})
        return status


def _add_node(status: Status, layout: ClusterLayout, node: int, replicas: dict[str, Status]) -> None:
    for name in layout.replicas_of(node):
        replica = status.replicas.add(name=name, node=node)
        if name in replicas:
            replica.MergeFrom(replicas[name].replicas[0])
    running = sorted((each for each in replicas.values() if each.nodes), key=lambda each: each.replicas[0].lag)
    status.nodes.append(running[0].nodes[0] if running else NodeStatus())
    traffic = {network.name: network.traffic for each in running[:1] for network in each.networks}
    for name in networks_by_node(layout.catalog).get(node, ()):
        status.networks.add(name=name, node=node, traffic=traffic.get(name))
    # A gateway's poll reaches only one replica, so take the latest contact that any of them has.
    gateways: dict[tuple[str, str], GatewayStatus] = {}
    for each in running:
        status.merge_failure = status.merge_failure or each.merge_failure
        status.meaning_failure = status.meaning_failure or each.meaning_failure
        for gateway in each.gateways:
            known = gateways.setdefault((gateway.network, gateway.id), gateway)
            if gateway.last_contact > known.last_contact and gateway.HasField("health"):
                known.last_contact = gateway.last_contact
                known.health.CopyFrom(gateway.health)
    status.gateways.extend(gateways.values())
