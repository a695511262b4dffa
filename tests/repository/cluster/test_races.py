"""Failures that come between two steps. The servers are real, and the moment is chosen by wrapping one call."""

import math
import os
from dataclasses import replace
from functools import partial
from itertools import count

import pytest

from repository.cluster.front import sessions
from repository.cluster.front.admin import ClusterAdmin
from repository.cluster.front.backend import ClusterBackend
from repository.cluster.front.router import NodeRouter
from repository.cluster.shared.entries import DeliveryEntry
from repository.cluster.shared.key_value import KeyValueRecord
from repository.cluster.shared.log import Log, LogReader, stream_end
from repository.cluster.shared.snapshots import Snapshots
from repository.cluster.shared.stream import Stream
from repository.cluster.transport import connection
from repository.cluster.transport.bus import FRAGMENT_BYTES, Bus
from repository.cluster.transport.connection import Connection
from repository.errors import Error, UnavailableError
from repository.index.reader import load_index
from repository.report.model import ReportRequest
from repository.rpc.v1.admin_pb2 import CurateRequest, RemoveRequest
from repository.rpc.v1.ingest_pb2 import Block
from rigs.cluster import local_cluster
from rigs.processes import wait_for
from rigs.programs import require
from tests.repository.cluster.clusters import answered, on_bus


def test_a_write_loses_to_a_rival_although_a_deposed_leader_gave_the_records_revision(tmp_path, monkeypatch):
    require("nats-server")
    with local_cluster(tmp_path) as cluster:
        cluster.init()
        with cluster.bus() as bus:
            record = KeyValueRecord(bus, "test", str)
            on_bus(bus, record.replace, "first", 0)
            _, revision = on_bus(bus, record.read)
            on_bus(bus, record.replace, "rival", revision)
            stale, last = [(revision, b"")], Stream.last

            async def last_from_deposed_leader(*arguments):
                return stale.pop() if stale else await last(*arguments)

            monkeypatch.setattr(Stream, "last", last_from_deposed_leader)
            assert not on_bus(bus, record.replace, "late", revision)
            assert on_bus(bus, record.read)[0] == "rival"


def test_a_leader_that_is_lost_while_a_peer_is_sought_is_known_to_be_lost(small, monkeypatch):
    small.init()
    seek = Connection._seek_leader

    async def seek_without_servers(*arguments):
        small.kill(*small.processes)
        await seek(*arguments)

    monkeypatch.setattr(Connection, "_seek_leader", seek_without_servers)
    with small.bus() as bus:

        async def miss_a_peer():
            bus.connection.note_missing_peer()

        bus.run(miss_a_peer())
        wait_for(lambda: bus.connection.is_cut_off, "the loss to be noticed", pause=0.1)
        with pytest.raises(UnavailableError):  # It awaits no election, so that a gateway soon tries another front end.
            bus.run(NodeRouter(bus).retry(partial(stream_end, bus), math.inf))


def test_a_download_and_a_long_entry_get_through_although_handovers_come_faster_than_they_end(small, monkeypatch):
    def fail_every_third_reply(kind, name):
        call, calls = getattr(kind, name), count(1)

        async def unreliable(*arguments):
            reply = await call(*arguments)
            if next(calls) % 3 == 0:
                raise UnavailableError("no answer in time")
            return reply

        monkeypatch.setattr(kind, name, unreliable)

    async def reaches_leader(_):
        return True

    small.init()
    monkeypatch.setattr(connection, "_reaches_leader", reaches_leader)
    fail_every_third_reply(Bus, "ask_leader")
    fail_every_third_reply(Stream, "publish")
    entry, index = (
        DeliveryEntry(os.urandom(5 * FRAGMENT_BYTES), "gateway", (), contested=False),
        small.directory / "fetched",
    )
    with small.bus() as bus:
        snapshots, log = Snapshots(bus, 0), Log(bus, 0)
        manifest, _ = on_bus(bus, snapshots.record.read)
        on_bus(bus, snapshots.fetch, manifest, index)
        position = on_bus(bus, log.append, entry)
        assert on_bus(bus, LogReader(log, position).read)[0] == [(position, entry)]
    assert len(load_index(index)[1]) == 1


def test_a_change_that_is_tried_again_is_not_refused_for_having_been_made(small, monkeypatch):
    small.init()
    block, rules = Block(kind="site", pattern="www.example.org"), {"synonyms": [{"terms": ["hounds", "dogs"]}]}
    publish = Stream.publish_after

    async def publish_unacknowledged(*arguments):
        monkeypatch.undo()
        await publish(*arguments)
        raise UnavailableError("no answer in time")

    with small.bus() as bus:
        first, second = ClusterAdmin(NodeRouter(bus)), ClusterAdmin(NodeRouter(bus))
        first.remove(RemoveRequest(block=block))
        first.curate(CurateRequest(add=rules))
        for call, request in (ClusterAdmin.lift, block), (ClusterAdmin.curate, CurateRequest(remove=rules)):
            monkeypatch.setattr(Stream, "publish_after", publish_unacknowledged)
            call(first, request)
            call(second, request)  # As a client does whose front end has died before it answered.
        assert not second._catalog().blocks
        assert not second._catalog().curation.synonyms
        with pytest.raises(Error, match="no block"):
            first.lift(block)


def test_a_report_says_when_a_node_may_be_behind(small, monkeypatch):
    async def no_leader(*_):
        raise UnavailableError("the log has no leader")

    small.init()
    small.add_replicas(0, 1)
    wait_for(lambda: "follows node 0" in small.log("replica-0-0"), "the replica")
    with small.bus() as bus:
        backend = ClusterBackend(bus, exposed=False)
        bus.run(backend.start())
        answered(backend.report, ReportRequest(5))
        on_bus(bus, backend._layout.update, lambda old: replace(old, replicas=old.replicas | {"down": 0}))
        monkeypatch.setattr(sessions, "stream_end", no_leader)
        assert answered(backend.report, ReportRequest(5), unless=()).behind
