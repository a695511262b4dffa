"""The backend of a front end."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, partial

from repository.access.blocks import Blocks
from repository.access.grants import Grant
from repository.api.backend import Backend, check_exposable
from repository.cluster.front.admin import ClusterAdmin
from repository.cluster.front.queries import ClusterClient
from repository.cluster.front.relay import QuestionRelay
from repository.cluster.front.router import RECONNECT_SECONDS, NodeRouter
from repository.cluster.front.sessions import QuerySession
from repository.cluster.front.terms import keep_term_ahead
from repository.cluster.shared import requests
from repository.cluster.shared.entries import ClaimEntry, DeliveryEntry
from repository.cluster.shared.layout import ClusterLayout
from repository.cluster.transport.bus import Bus, connected
from repository.cluster.transport.connection import NatsSettings
from repository.cluster.transport.tasks import retry
from repository.codec.errors import check_version
from repository.errors import Error, UnavailableError
from repository.index.arrival import read_clock
from repository.index.history import History
from repository.ingest.catalog_changes import check_audience, with_network, with_recovered_blocks
from repository.ingest.claims import Claims
from repository.ingest.receiver import add_invalidations, add_inventory, add_settings_and_blocks, check_delivery
from repository.report.gather import combine
from repository.report.model import Report, ReportRequest
from repository.rpc.v1.ingest_pb2 import Delivery, Receipt
from repository.search.snapshot import Snapshot
from repository.wire import batch

REFRESH_SECONDS = 1.0


@contextmanager
def open_cluster(nats_settings: NatsSettings, *, exposed: bool) -> Iterator[Backend]:
    with connected(nats_settings) as bus:
        backend = ClusterBackend(bus, exposed=exposed)
        bus.run(backend.start())
        yield backend


class ClusterBackend:
    def __init__(self, bus: Bus, *, exposed: bool) -> None:
        self._router = router = NodeRouter(bus)
        self._bus, self._layout, self._exposed = bus, router.layout, exposed
        self._audience = ""
        self._cache = _LayoutCache(self._layout.latest)
        self.client, self.admin = ClusterClient(router, self._check_audience), ClusterAdmin(router)
        self._relay = QuestionRelay(bus)
        self.questions = self._relay.board

    async def start(self) -> None:
        await self._relay.start()
        self._check_audience((await retry(self._layout.refresh)).catalog.audience)
        self._bus.spawn(self._keep_layout_fresh())
        self._bus.spawn(self._keep_store_limit_fresh())
        self._bus.spawn(keep_term_ahead(self._bus))

    @property
    def audience(self) -> str:
        return self._layout.latest.catalog.audience or self._audience

    def deliver(self, delivery: Delivery, grant: Grant) -> Receipt:
        check_delivery(delivery, grant, self._layout.latest.catalog, accept_trial=not self._exposed)
        for data in delivery.batches:
            _check_batch_version(data)
        return self.questions.exchange(delivery, grant, lambda *call: self._bus.run(self._deliver(*call)))

    def report(self, request: ReportRequest) -> Report:
        def gather(session: QuerySession) -> Report:
            if session.partial:
                raise UnavailableError("the report needs every node, and one is down")
            now = max((opened.time for opened in session.opened), default=0)
            query = requests.GetReport(now, request)
            partials = self._bus.run(session.gather(query))
            return replace(combine(self.audience, now, partials, request), behind=session.behind)

        return self.client.in_session(gather)

    def counts(self) -> None:
        return None

    def interrupt(self) -> None:
        self._bus.interrupt()

    def _check_audience(self, audience: str) -> None:
        """A replica may know the audience before this process's layout does, if another front end has just set it."""
        self._audience = self._audience or audience
        check_exposable("the cluster", audience, exposed=self._exposed)

    async def _deliver(self, delivery: Delivery, grant: Grant) -> Receipt:
        catalog = self._layout.latest.catalog
        if with_recovered_blocks(catalog, delivery.held_blocks) is not catalog:
            await self.admin.publish(partial(with_recovered_blocks, held=delivery.held_blocks), erase=True)
        delivery.ClearField("held_blocks")
        node = await self._node_of(delivery, grant)
        if node is None:
            add_invalidations(receipt := Receipt(), delivery, History())
            add_inventory(receipt, delivery, grant, Snapshot)
        elif delivery.batches or delivery.settle:
            receipt = await self._store(node, delivery, grant)
        else:
            request = requests.PollReceipt(delivery.SerializeToString(), grant.name, grant.sites)
            poll = partial(self._router.any, node, request)
            receipt = Receipt.FromString(await self._router.retry(poll, RECONNECT_SECONDS))
        cached = self._current()
        add_settings_and_blocks(receipt, delivery, cached.layout.catalog, cached.blocks)
        return receipt

    async def _node_of(self, delivery: Delivery, grant: Grant) -> int | None:
        network, layout = delivery.network, self._layout.latest

        def register(old: ClusterLayout) -> ClusterLayout:
            if not (replicated := sorted(set(old.replicas.values()))):
                raise Error("the cluster has no replica yet")
            sites = old.sites | {network: sorted({*old.sites.get(network, ()), *grant.sites})}
            return replace(old, catalog=with_network(old.catalog, network, delivery.audience, replicated), sites=sites)

        is_known = network in layout.catalog.networks
        if delivery.batches and not (is_known and set(grant.sites) <= set(layout.sites[network])):
            layout = await self._router.update_layout(register)
        elif not is_known:
            layout = await self._router.retry(self._layout.refresh)
        check_audience(layout.catalog, delivery.audience)
        return layout.catalog.networks.get(network)

    async def _store(self, node: int, delivery: Delivery, grant: Grant) -> Receipt:
        others = self._current().overlapping_nodes(delivery.network)
        entry = DeliveryEntry(delivery.SerializeToString(), grant.name, grant.sites, bool(others), read_clock())
        _, result = await self._router.commit(node, entry)
        if claims := result.claims:
            await asyncio.gather(*(self._exchange_claims(claims, node, other) for other in others))
        return Receipt.FromString(result.receipt)

    async def _exchange_claims(self, claims: Claims, claimant: int, other: int) -> None:
        position = await self._router.append(other, ClaimEntry(claims, keeps_ties=other < claimant))
        # A node that is down applies the claims when it is back. It must not hold up other nodes' gateways.
        with suppress(UnavailableError, TimeoutError):
            result = await asyncio.wait_for(self._router.result(other, position.last), RECONNECT_SECONDS)
            if result and result.claims:
                await self._router.commit(claimant, ClaimEntry(result.claims, keeps_ties=claimant < other))

    def _current(self) -> "_LayoutCache":
        if self._cache.layout is not self._layout.latest:
            self._cache = _LayoutCache(self._layout.latest)
        return self._cache

    async def _keep_layout_fresh(self) -> None:
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            with suppress(Error):
                await self._layout.refresh()

    async def _keep_store_limit_fresh(self) -> None:
        while True:
            with suppress(Error):
                limit, known = await self._bus.capacity.steady_limit(), self._layout.latest.store_bytes
                if limit and abs(limit - known) > known / 20:
                    await self._layout.update(partial(replace, store_bytes=limit))
            await asyncio.sleep(5 * REFRESH_SECONDS)


class _LayoutCache:
    """What is too slow to work out from the layout for each delivery."""

    def __init__(self, layout: ClusterLayout) -> None:
        self.layout, self.blocks = layout, Blocks(layout.catalog.blocks)
        self.overlapping_nodes = cache(layout.overlapping_nodes)


def _check_batch_version(data: bytes) -> None:
    """A batch that no replica can read yet would hold up its node's log. Damage is for the replica to find."""
    if data.startswith(batch.MAGIC) and data[len(batch.MAGIC) : len(batch.MAGIC) + 1] > bytes([batch.VERSION]):
        check_version("the batch", data[len(batch.MAGIC)], batch.VERSION)
