"""Writers that change a record at the same moment, on three NATS servers."""

import asyncio
from dataclasses import replace
from functools import partial

from repository.cluster.shared.key_value import pad_bucket
from repository.cluster.shared.layout import SharedLayout
from repository.cluster.transport.tasks import retry
from repository.ingest.catalog_changes import with_network
from rigs.cluster import PATIENCE_SECONDS, local_cluster
from rigs.programs import require


def test_networks_that_register_at_once_are_all_kept_and_spread_evenly(tmp_path):
    require("nats-server")
    networks = [f"network-{number}" for number in range(12)]

    async def register(bus, network):
        def change(old):
            return replace(old, catalog=with_network(old.catalog, network, "public"))

        layout = await retry(partial(SharedLayout(bus).update, change), PATIENCE_SECONDS)
        return network, layout.catalog.networks[network]

    async def register_all(bus):
        _, *told = await asyncio.gather(pad_bucket(bus), *(register(bus, network) for network in networks))
        return dict(told), (await retry(SharedLayout(bus).refresh, PATIENCE_SECONDS)).catalog.networks

    with local_cluster(tmp_path) as cluster:
        cluster.init("--nodes", 3)
        with cluster.bus() as bus:
            told, stored = bus.run(register_all(bus))
    assert stored == told
    assert sorted(stored.values()) == sorted([0, 1, 2] * 4)
