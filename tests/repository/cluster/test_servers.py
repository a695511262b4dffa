"""NATS servers that are too old, are configured for an earlier release, or need their records repaired."""

import asyncio
import re
from functools import partial

import pytest
from click.testing import CliRunner
from nats.aio.client import ServerVersion

from gateway_indexer.cli.commands.cluster import init
from gateway_indexer.cli.commands.status import _lines
from repository.cluster import repair
from repository.cluster.front.admin import ClusterAdmin
from repository.cluster.front.router import NodeRouter
from repository.cluster.front.terms import HANDOVER_USER, METADATA_HANDOVER
from repository.cluster.shared.key_value import BUCKET, RECORDS_STREAM
from repository.cluster.shared.layout import SharedLayout
from repository.cluster.shared.snapshots import Snapshots
from repository.cluster.shared.stream import Stream
from repository.cluster.transport import connection
from repository.cluster.transport.leader import STREAM
from repository.errors import Error, UnavailableError
from repository.rpc.v1.admin_pb2 import StatusRequest
from repository.runtime.addresses import Address
from rigs.cluster import PATIENCE_SECONDS, local_cluster
from rigs.processes import GATEWAY_INDEXER, run, wait_for
from rigs.programs import require
from tests.repository.cluster.clusters import on_bus


@pytest.mark.parametrize(
    ("version", "is_old"), [("2.9.10", True), ("2.10.7", True), ("2.10.27", False), ("2.11.0-beta.2", False)]
)
def test_which_servers_are_too_old(version, is_old):
    warning = connection.version_warning(ServerVersion(version))
    assert warning.startswith(f"nats-server {version} is too old: install 2.10.27") if is_old else not warning


def test_init_and_status_say_that_a_server_is_too_old(small, monkeypatch):
    monkeypatch.setattr(connection, "OLDEST_SOUND_SERVER", (99, 0, 0))
    small.start("nats-0")
    small.wait_for_nats()
    made = CliRunner().invoke(init, [*map(str, small.access), "--copies", "1"])
    assert (made.exit_code, "is too old: install 99.0.0" in made.stderr) == (0, True)
    with small.bus() as bus:
        status = ClusterAdmin(NodeRouter(bus)).status(StatusRequest())
    assert made.stderr.strip() in list(_lines(status))


def records(bus):
    return on_bus(bus, SharedLayout(bus).refresh), on_bus(bus, Snapshots(bus, 0).record.read)[0]


def test_a_repair_replaces_every_copy_and_needs_every_server(tmp_path, monkeypatch):
    require("nats-server")
    with local_cluster(tmp_path) as cluster:
        cluster.init()
        cluster.wait_for_nats(snapshots=False)
        marks = [path / "mark" for path in tmp_path.glob(f"nats-?/**/streams/{RECORDS_STREAM}")]
        for mark in marks:
            mark.touch()
        with cluster.bus() as bus:
            before = records(bus)
            run(*GATEWAY_INDEXER, "cluster", "repair", *cluster.access)
            wait_for(lambda: [mark.exists() for mark in marks] == [False] * 3, "new copies")
            on_bus(bus, Stream(bus, RECORDS_STREAM).check_copies, 3)
            assert records(bus) == before

            def is_missed():
                try:
                    return not bus.run(Stream(bus, STREAM).check_copies())
                except UnavailableError as error:
                    return "not current" in str(error)

            cluster.kill("nats-0")
            wait_for(is_missed, "the server to be missed", PATIENCE_SECONDS, pause=0.1)
            records(bus)
            monkeypatch.setattr(repair, "WAIT_SECONDS", 0)
            with pytest.raises(Error, match="needs every NATS server"):
                bus.run(repair.repair_records(bus))


def test_a_repair_puts_back_records_that_it_finds_lost(small, monkeypatch):
    async def lose_records(bus, _):
        with bus.jetstream(PATIENCE_SECONDS) as jetstream:
            await jetstream.delete_key_value(BUCKET)
            await jetstream.create_key_value(bucket=BUCKET, direct=False)

    small.init()
    with small.bus() as bus:
        before = records(bus)
        monkeypatch.setattr(Stream, "set_copies", partial(lose_records, bus))
        bus.run(repair.repair_records(bus))
        assert records(bus) == before


def test_the_handover_user_can_ask_and_hear_nothing_else(small):
    async def refusals(bus):
        client, errors = (
            await bus.connection._dial(Address.parse_list(small.servers)[0], HANDOVER_USER),
            asyncio.Queue(),
        )
        client._error_cb = errors.put
        await client.publish(METADATA_HANDOVER, reply=client.new_inbox())
        await client.subscribe(client.new_inbox())
        await client.subscribe("_INBOX.>")
        await client.publish("$SYS.REQ.SERVER.PING")
        found = [str(await errors.get()).lower() for _ in range(2)]
        await client.close()
        return found

    small.init()
    with small.bus() as bus:
        hearing, asking = bus.run(refusals(bus))
    assert 'violation for subscription to "_inbox.>"' in hearing
    assert 'violation for publish to "$sys.req.server.ping"' in asking


def test_servers_without_the_handover_user_cost_only_the_metadatas_handover(small):
    path = small.directory / "nats-0.conf"
    text, found = re.subn(r"(?ms)^accounts \{.*?^\}", "", path.read_text())
    path.write_text(text)
    small.init()
    with small.bus() as bus:
        before = records(bus)
        bus.run(bus.connection.request_as(HANDOVER_USER, METADATA_HANDOVER))
        assert (found, records(bus)) == (1, before)
