"""True partitions, by nftables between namespaces, while batches, takedowns and queries keep coming."""

import random
import time

from repository.cluster.front.router import NodeRouter
from repository.cluster.shared.requests import CheckReady
from rigs.cluster import start_whole
from rigs.cluster_faults import LEADER, OUTAGE_LIMIT_SECONDS, Fault, inject_faults, longest_waits, wait_for_service
from rigs.cluster_network import with_networked_cluster
from rigs.cluster_workload import NETWORKS, running_workload
from rigs.processes import wait_for
from rigs.programs import require, require_root
from tests.repository.cluster.clusters import on_bus

STALL_SECONDS = 12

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
    terms, leader, waits = raft_terms(cluster), cluster.leader(), {}
    follower = min(set(cluster.named("nats")) - {leader})
    first_terms = terms(follower)

    def is_outpaced():
        groups = zip(first_terms, terms(follower), terms(leader), strict=True)
        return all(first < candidate < majority for first, candidate, majority in groups)

    with running_workload(cluster) as workload:
        began = time.monotonic()
        cluster.cut([follower, "replica-0-0", "front-0"])
        wait_for_service(workload, len(NETWORKS), since=time.monotonic())
        wait_for(is_outpaced, "the majority to outpace a candidate", pause=0.1)
        waits["answer, cut"], waits["receipt, cut"] = longest_waits(workload, since=began)

        cluster.heal()
        began = time.monotonic()
        cluster.wait_until_whole(snapshots=False)
        wait_for_service(workload, 1, since=time.monotonic())
        waits["answer, healed"], waits["receipt, healed"] = longest_waits(workload, since=began)

        cluster.cut([cluster.leader()])
        wait_for_service(workload, 1, since=(began := time.monotonic()))
        waits["answer, election"], _ = longest_waits(workload, since=began)
    return waits, workload.counts


def test_clients_leave_a_front_end_that_is_cut_off_and_a_returning_server_cannot_depose_the_leader(tmp_path):
    """None of these waits includes an election, whose length is left to chance."""
    require("nats-server", "nft", "ip")
    require_root()
    waits, counts = with_networked_cluster(tmp_path / "cluster", cut_a_third_off_heal_and_cut_the_leader_off)
    assert max(seconds for name, seconds in waits.items() if "answer" in name) < OUTAGE_LIMIT_SECONDS, waits
    assert max(waits.values()) < STALL_SECONDS, waits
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
