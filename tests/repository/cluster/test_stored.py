"""What a released cluster stored opens in every later release.

The archive has every message of every stream of a cluster of two nodes, and the directory of node 0's replica. The
cluster was made from an index with the pages "imported" and "moved". Then one network added "logged", "blocked" and
"gone", another network took over "moved", "gone" was removed, "blocked" was blocked, and `gateways --delivery batch
--resend` was run.
"""

import json
import tarfile
from base64 import b64decode
from functools import partial
from pathlib import Path
from typing import get_args

import msgspec
import pytest
import zstandard

from repository.cluster.membership import _make_streams
from repository.cluster.shared.entries import Entry, ReplicaState
from repository.cluster.shared.layout import ClusterLayout
from repository.cluster.shared.log import _HEAD
from repository.cluster.shared.snapshots import SnapshotManifest, Snapshots
from repository.cluster.transport.leader import STREAM
from repository.cluster.transport.tasks import retry
from repository.index.history import Event, History, NetworkRecord
from repository.index.pages import Change
from repository.index.reader import load_index
from rigs.processes import wait_for
from tests.repository.cluster.clusters import PatientClient, on_bus
from tests.repository.index.senders import url


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path / "stored")
    return tmp_path / "stored"


@pytest.fixture
def streams(stored):
    listed = json.loads((stored / "streams.json").read_text())
    return {name: [(subject, b64decode(data)) for subject, data in messages] for name, messages in listed.items()}


def assert_kept(stored, rewritten):
    """A record may have gained fields, at any depth."""
    if isinstance(stored, dict):
        for name, value in stored.items():
            assert_kept(value, rewritten[name])
    elif isinstance(stored, list):
        for value, again in zip(stored, rewritten[: len(stored)], strict=True):
            assert_kept(value, again)
    else:
        assert stored == rewritten


def read_whole(data, kind):
    """A field under a name that is no longer known would be dropped in silence, so write the value again."""
    value = msgspec.msgpack.decode(data, type=kind)
    assert_kept(msgspec.msgpack.decode(data), msgspec.msgpack.decode(msgspec.msgpack.encode(value)))
    return value


def test_every_stored_field_is_read(stored, streams):
    entries = [read_whole(data[_HEAD.size :], Entry) for _, data in streams[STREAM]]
    assert set(map(type, entries)) == set(get_args(Entry))
    for subject, data in streams["KV_gateway-indexer"]:
        read_whole(zstandard.decompress(data[1:]), ClusterLayout if subject.endswith("layout") else SnapshotManifest)
    _, (node,) = load_index(stored / "replica-0-0" / "index")
    read_whole(node.records[0].history, History)
    for record in node.records[1:]:
        read_whole(record.history, Event)
        assert Change.decode(record.pages).encode() == record.pages
    read_whole(History.replay(node.records).replica_state, ReplicaState)
    names = {field.encode_name for field in msgspec.structs.fields(NetworkRecord)}
    assert names >= {"gateways", "tombstones", "notices", "notice_keys", "notices_complete_after", "edits", "broken"}


@pytest.mark.parametrize("keeps_its_disk", [True, False])
def test_replicas_start_from_the_stored_snapshots_and_log(small, stored, streams, keeps_its_disk):
    async def restore(bus):
        await retry(partial(_make_streams, bus, 1))
        for node in range(2):
            await Snapshots(bus, node).make_store(1)
        with bus.jetstream(timeout=60) as jetstream:
            for subject, data in (message for messages in streams.values() for message in messages):
                await jetstream.publish(subject, data)

    small.start("nats-0")
    small.wait_for_nats()
    with small.bus() as bus:
        bus.run(restore(bus))
    if keeps_its_disk:
        (stored / "replica-0-0").rename(small.directory / "replica-0-0")
    for node in range(2):
        small.add_replicas(node, 1)
    small.add_front()
    small.wait_until_whole()

    assert ("started from a snapshot" in small.log("replica-0-0")) != keeps_its_disk
    with PatientClient(small.address) as client:
        assert sorted((hit.url, hit.snippet, round(hit.visits)) for hit in client.search("jam").hits) == [
            (url("imported"), "jam from the snapshot", 3),
            (url("logged"), "jam from the log", 0),
            (url("moved"), "jam after the move", 0),
        ]
    status = small.status()
    assert [block.pattern for block in status.blocks] == ["www.example.org/blocked"]
    assert status.settings.delivery_mode == "batch"
    with small.bus() as bus:
        record = Snapshots(bus, 1).record
        wait_for(lambda: not on_bus(bus, record.read)[0].unencrypted, "a snapshot that can be erased", pause=0.1)
