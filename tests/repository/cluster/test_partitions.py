"""True partitions, by nftables between namespaces, while batches, takedowns and queries keep coming."""

import random
import time

import repository
from repository.cluster.front.router import NodeRouter
from repository.cluster.shared.requests import CheckReady
from repository.errors import UnavailableError
from rigs.cluster import PATIENCE_SECONDS, start_whole
from rigs.cluster_faults import LEADER, Fault, inject_faults, wait_for_service
from rigs.cluster_network import with_networked_cluster
from rigs.cluster_workload import NETWORKS, QUERIES, running_workload
from rigs.processes import wait_for
from rigs.programs import require, require_root
from tests.repository.cluster.clusters import on_bus

# It ends only after a takedown, and the delivery before that, have got past the front end that is cut off.
FAULT = Fault(
    cut=[LEADER, "replica-0-0", "front-0"], erase=True, then_kill=["nats", "replica", "front"], majority=False
)


def run_faults(cluster):
    start_whole(cluster, ["--snapshot-seconds", 1], nodes=1)
    return inject_faults(cluster, [FAULT])


def test_nothing_is_lost_or_comes_back_through_a_partition_and_a_restart_of_everything(tmp_path):
    require("nats-server", "nft", "ip")
    require_root()
    figures = with_networked_cluster(tmp_path / "cluster", run_faults)
    harm = {name: figures[name] for name in ("lost_pages", "returned_pages", "removed_pages_served", "wrong_answers")}
    assert not any(harm.values()), harm
    assert figures["takedowns"] == 1
    assert figures["right_answers"] > 0


def raft_terms(cluster):
    """A function that gives a server's terms for the log and the metadata. No API tells them, nor the log's group."""
    blocks = cluster.directory.glob("nats-0/**/S-R3F-*/msgs/*.blk")
    (log,) = {path.parents[1].name for path in blocks if b"gateway-indexer.log.0" in path.read_bytes()}

    def terms(name):
        files = (cluster.directory / name / "jetstream/$SYS/_js_" / group / "tav.idx" for group in (log, "_meta_"))
        return [int.from_bytes(path.read_bytes()[:8], "little") for path in files]

    return terms


def cut_a_third_off_heal_and_cut_the_leader_off(cluster):
    random.randrange = lambda _: 0  # This process is the test's own. Each client begins with front-0.
    start_whole(cluster, nodes=1)
    terms, leader = raft_terms(cluster), cluster.leader()
    follower = min(set(cluster.named("nats")) - {leader})
    first_terms = terms(follower)

    def is_outpaced():
        """Without handovers the majority's terms would stand still, and the candidate's would depose its leaders."""
        groups = zip(first_terms, terms(follower), terms(leader), strict=True)
        return all(first < candidate < majority for first, candidate, majority in groups)

    def first_front_end_falls_short():
        with repository.connect(cluster.address.split(",")[0], cluster.admin_credentials) as client:
            try:
                results = client.search(QUERIES[0])
            except UnavailableError:
                return True
        return results.partial or results.behind

    with running_workload(cluster) as workload:
        cluster.cut([follower, "replica-0-0", "front-0"])
        wait_for(first_front_end_falls_short, "front-0 to notice", PATIENCE_SECONDS, pause=0.1)
        wait_for_service(workload, len(NETWORKS), since=time.monotonic())  # So every client has moved to front-1.
        wait_for(is_outpaced, "the majority to outpace a candidate", PATIENCE_SECONDS, pause=0.1)
        assert first_front_end_falls_short()
        cluster.heal()
        cluster.wait_until_whole(snapshots=False)
        wait_for_service(workload, 1, since=time.monotonic())
        cluster.cut([cluster.leader()])
        wait_for_service(workload, 1, since=time.monotonic())
    return workload.counts


def test_clients_leave_a_front_end_that_is_cut_off_and_the_majority_keeps_its_terms_ahead(tmp_path):
    """How long each step takes is left to the benchmark."""
    require("nats-server", "nft", "ip")
    require_root()
    counts = with_networked_cluster(tmp_path / "cluster", cut_a_third_off_heal_and_cut_the_leader_off)
    assert counts["right_answers"]
    assert not counts["wrong_answers"]


def lose_a_route_and_then_most_servers(cluster):
    cluster.init()
    addresses, leader = dict(zip(cluster.named("nats"), cluster.servers.split(","), strict=True)), cluster.leader()
    ours, theirs = sorted(addresses.keys() - {leader})
    cluster.add_replicas(0, 1, "--nats", addresses[theirs])
    wait_for(lambda: "follows node 0" in cluster.log("replica-0-0"), "the replica")
    # This process is the test's own, and dials the servers in this order.
    cluster.servers = ",".join(addresses[name] for name in (ours, theirs, leader))
    random.sample = lambda servers, _: servers
    with cluster.bus() as bus:
        router = NodeRouter(bus)
        on_bus(bus, router.layout.refresh)
        cluster.cut([ours], [theirs])  # From here on, elections may never end, so nothing may need a leader.
        on_bus(bus, router.any, 0, CheckReady())
        cluster.kill(ours, theirs)
        wait_for(lambda: bus.connection.is_cut_off, "the minority to be noticed", pause=0.1)


def test_a_front_end_finds_a_replica_that_its_server_has_no_route_to_and_knows_when_it_is_cut_off(tmp_path):
    require("nats-server", "nft", "ip")
    require_root()
    with_networked_cluster(tmp_path / "cluster", lose_a_route_and_then_most_servers)
