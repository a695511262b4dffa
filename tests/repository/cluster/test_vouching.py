"""Without a log to ask, replicas vouch that they have all that they acknowledged, unless they have lost an index."""

import math
from contextlib import closing

import pytest

import repository
from repository.cluster.replica.replica_index import ReplicaDirectory
from repository.cluster.shared.entries import ReplicaState
from repository.cluster.transport.leader import STREAM
from repository.errors import UnavailableError
from repository.ingest.index import open_index
from rigs.processes import wait_for
from tests.repository.cluster.clusters import PatientClient, start
from tests.repository.index.senders import Sender


def test_a_replica_on_a_new_disk_vouches_only_once_it_has_caught_up(small, send):
    start(small, 1, 2)
    sender = Sender()
    send(sender, pages={"a": ("text", 1)})
    small.wait_until_whole()
    small.stop("replica-0-1")
    send(sender, pages={"b": ("text", 2)})
    small.kill("replica-0-0")
    small.wipe("replica-0-0")
    (log,), hidden = small.directory.glob(f"nats-0/**/{STREAM}"), small.directory / "hidden"

    def move(source, target):
        small.stop("nats-0")
        source.rename(target)
        small.start("nats-0")
        small.wait_for_nats()

    def both_answer():
        is_filled = small.log("replica-0-0").count("started from a snapshot") > 1
        return is_filled and all(each.up for each in small.status().replicas)

    move(log, hidden)
    small.start(*small.named("replica"))
    wait_for(both_answer, "both replicas", pause=0.1)
    with repository.connect(small.address) as client, pytest.raises(UnavailableError, match="no node answers"):
        client.search("text")
    move(hidden, log)
    small.wait_until_whole()
    move(log, hidden)
    with PatientClient(small.address) as client:
        assert client.search("text", collapse=False).total == 2


def test_a_replica_that_gives_up_its_index_for_a_snapshot_starts_remembering_anew(tmp_path):
    def opened():
        directory = ReplicaDirectory(tmp_path, b"cluster", 0)
        directory.open()
        return closing(directory)

    def install(directory):
        with open_index(directory.incoming):
            pass
        directory.adopt_incoming(ReplicaState(b"epoch", None, 0))

    with opened() as directory:
        install(directory)
        directory.note_caught_up()
        assert directory.remembers_since == -math.inf
        install(directory)
        assert directory.remembers_since > -math.inf
    with opened() as directory:
        assert directory.remembers_since > -math.inf
        directory.note_caught_up()
    with opened() as directory:
        assert directory.remembers_since == -math.inf
