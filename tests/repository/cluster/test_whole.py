"""Three NATS servers, three nodes with two replicas each, and two front ends, beside one machine."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from random import Random
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

import repository
from repository.api.admin_client import RemoteAdmin
from repository.api.calls import MAX_SECONDS
from repository.api.report_client import fetch_report
from repository.cluster.shared.key_value import BUCKET
from repository.cluster.shared.log import Log
from repository.cluster.shared.replicas import Replicas
from repository.cluster.shared.requests import OpenSession, ReadPages
from repository.cluster.shared.snapshots import Snapshots
from repository.cluster.shared.stream import Stream
from repository.cluster.transport.leader import log_info
from repository.errors import UnavailableError
from repository.report.gather import report_on_directory
from repository.report.model import ReportRequest
from repository.rpc.v1.admin_pb2 import RemoveRequest
from repository.rpc.v1.ingest_pb2 import Block
from rigs.cluster import HTTP_PORT, local_cluster, start_whole
from rigs.processes import CHECKOUT, wait_for
from rigs.programs import require
from tests.repository.cluster.clusters import PatientClient, PatientSink, answered, on_bus
from tests.repository.index.senders import Sender

NETWORKS = ("garden", "forest", "meadow")
QUERIES = (
    "water lilies",
    '"lily house" OR compost -pond',
    "site:forest.example.org (tea OR title:lake)",
    "gard* after:2001-01-01",
    "saving seeds from orchard apples and meadow flowers in autumn",
    "compots",
    "related:garden.example.org/",
)


@pytest.fixture
def cluster(tmp_path):
    require("nats-server")
    with local_cluster(tmp_path / "cluster") as cluster:
        start_whole(cluster, ["--snapshot-seconds", 1])
        yield cluster


def replay_as(network, cli, tmp_path, *target):
    """The demo's capture, under another host name of the same length."""
    folder = tmp_path / f"{network}{target[0]}"
    folder.mkdir()
    capture, config = folder / "visits.pcap", folder / "gateway.toml"
    capture.write_bytes((CHECKOUT / "demo/visits.pcap").read_bytes().replace(b"garden.", f"{network}.".encode()))
    site = f'host = "{network}.example.org"\nservers = ["198.51.100.10"]\nindex_unlisted = true'
    config.write_text(f'[gateway]\nnetwork = "{network}"\ninside = ["198.51.100.0/24"]\n[[site]]\n{site}')
    cli("replay", capture, "--config", config, *target, "--state", folder / "state")


def answers(client):
    searches = [
        client.search(query, 30, sort=sort, facets=True, explain=True, collapse=sort == "relevance")
        for query in QUERIES
        for sort in ("relevance", "date", "visits")
    ]
    pages = [client.look_up(f"{network}.example.org/{path}") for network in NETWORKS for path in ("", "nothing")]
    return searches, pages, client.complete("water l")


def search_by_http(cluster, query):
    try:
        with urlopen(f"http://{cluster.host}:{HTTP_PORT}/api/search?q={query}") as reply:
            return SimpleNamespace(**json.load(reply))
    except HTTPError as error:
        if error.code == 503:
            raise UnavailableError(error.reason) from None
        raise


def has_lost_its_leader(bus):
    async def ask():
        with bus.client() as client:
            return not (await log_info(client, 1)).is_from_leader

    return on_bus(bus, ask)


def files(cluster, pattern):
    for path in cluster.directory.glob(pattern):
        with suppress(FileNotFoundError):  # Its process has just deleted it.
            yield path, path.read_bytes()


def stored_by_nats(cluster, *secrets):
    """The files of the NATS servers that hold any of these bytes."""
    return [path for path, data in files(cluster, "nats-*/**/*.blk") if any(secret in data for secret in secrets)]


def check_that_erasing_reaches_the_files_of_nats(cluster):
    sender, leak = Sender("leaky"), "https://leaky.example.org/leak"
    batch = sender.batch(pages={leak: (Random(1).randbytes(2000).hex(), 1)})
    with cluster.bus() as bus, closing(PatientSink(cluster.address)) as sink:
        end = on_bus(bus, Log(bus, 0).end)
        sink.deliver(sender.delivery(batch))
        (node,) = (network.node for network in cluster.wait_until_whole().networks if network.name == "leaky")
        record = Snapshots(bus, node).record
        wait_for(lambda: on_bus(bus, record.read)[0].state.progress[1] > end, "a snapshot with the page", pause=0.1)
        _, manifest = on_bus(bus, Stream(bus, f"KV_{BUCKET}").last, f"$KV.{BUCKET}.snapshot.{node}")
    # The manifest has the keys to the snapshot's parts. Both end with a checksum, which nothing else has.
    secrets = batch[-16:], manifest[-16:]
    for secret in secrets:
        assert {"$SYS" in path.parts for path in stored_by_nats(cluster, secret)} == {True, False}
    with closing(RemoteAdmin(cluster.address)) as admin:
        block = Block(kind="site", pattern="leaky.example.org")
        assert admin.remove(RemoveRequest(block=block, erase=True)).pages == 1
    wait_for(lambda: not stored_by_nats(cluster, *secrets), "the last server to delete its files", pause=0.2)
    assert not stored_by_nats(cluster, *(data[-16:] for _, data in files(cluster, "**/*.segment")))


def test_it_answers_as_one_machine_does_erases_everywhere_and_needs_no_leader_to_answer(cluster, cli, tmp_path):
    with ThreadPoolExecutor() as threads:
        remote = threads.map(lambda each: replay_as(each, cli, tmp_path, "--repository", cluster.address), NETWORKS)
        for network in NETWORKS:
            replay_as(network, cli, tmp_path, "--index", cluster.one_machine)
        list(remote)
    assert min(node.pages for node in cluster.wait_until_whole().nodes) >= 10
    expected = answers(repository.connect(cluster.one_machine))
    assert all(results.hits or results.did_you_mean for results in expected[0])
    for address in cluster.address.split(","):
        with PatientClient(address) as client:
            assert answers(client) == expected
    total = repository.connect(cluster.one_machine).search("compost").total
    assert answered(search_by_http, cluster, "compost").total == total
    request = ReportRequest(5)
    ours = answered(fetch_report, cluster.address, None, request)
    theirs = report_on_directory(cluster.one_machine, request)
    # Each replay's batches hold a random identity, which compresses a little differently.
    assert ours == replace(theirs, sent_bytes=pytest.approx(theirs.sent_bytes, rel=0.02))

    with PatientClient(cluster.address) as client:
        assert sorted(client.export(), key=str) == sorted(repository.connect(cluster.one_machine).export(), key=str)

    check_that_erasing_reaches_the_files_of_nats(cluster)

    # While every replica answers, they need no leader to know that they have it all. So no election stops a search.
    cluster.wait_until_whole()
    cluster.kill(*set(cluster.named("nats")) - {cluster.leader()})
    with cluster.bus() as bus:
        wait_for(lambda: has_lost_its_leader(bus), "the leader's lease to end", pause=0.1)
    with repository.connect(cluster.address) as client:
        search = partial(answered, client.search, "compost")
        assert search().total == total
        # Without its twin, a replica cannot know what it has missed, and stops answering once its lease has ended.
        cluster.kill("replica-0-0")
        results = search(unless=())
        assert results.behind or results.partial
        with pytest.raises(UnavailableError, match=r"a node is (down or )?behind"):
            client.look_up("garden.example.org/nothing")
        wait_for(lambda: search(unless=()).partial, "the lease to end", pause=0.2)
    wait_for(lambda: "it is out of touch" in cluster.status().replicas[1].failure, "the reason", pause=0.1)
    with cluster.bus() as bus:  # An export that it was serving ends too, since it may have missed a takedown.
        replica = partial(Replicas(bus).call, "replica-0-1")
        on_bus(bus, replica, OpenSession(b"export", None, MAX_SECONDS))
        with pytest.raises(UnavailableError, match="out of touch"):
            bus.run(replica(ReadPages(b"export", 0)))
