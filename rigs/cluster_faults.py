"""Faults injected into a cluster while batches and queries keep coming, and what they cost."""

import random
import signal
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import click

import repository
from rigs.cluster import PATIENCE_SECONDS
from rigs.cluster_network import NetworkedCluster
from rigs.cluster_workload import NETWORKS, SEED, Workload, running_workload
from rigs.processes import wait_for

LEADER, FOLLOWER, OTHER_FOLLOWER = "leader", "follower", "other follower"
"""Names for the NATS server that leads the log when a fault begins, and for the two that do not."""
COUNTS = (
    *("removed_pages_served", "wrong_answers", "right_answers", "unchecked_answers"),
    *("partial_or_behind", "failed_queries", "takedowns"),
)

OUTAGE_LIMIT_SECONDS = 10

Span = tuple[float, float]


@dataclass(frozen=True)
class Fault:
    """All of it happens at once. A name stands for every process whose name begins with it."""

    kill: Sequence[str] = ()
    wipe: Sequence[str] = ()
    """Killed, and started again on an empty directory."""
    freeze: Sequence[str] = ()
    cut: Sequence[str] = ()
    cut_from: Sequence[str] = ()
    """By default every other process. Clients reach every front end unless they are named here."""
    then_kill: Sequence[str] = ()
    """Killed as the fault ends, and started again."""
    erase: bool = False
    """Whether a page is taken down meanwhile."""
    seconds: float = 1.0
    """The least time that it lasts."""
    lasting: bool = False
    """Whether it lasts until the cluster has coped with it, so that its end cuts no outage short."""
    majority: bool = True
    """Whether most NATS servers, a front end and a replica of each node can still reach each other."""

    def __str__(self) -> str:
        parts = {name: value for name, value in vars(self).items() if value and isinstance(value, Sequence)}
        return "; ".join(f"{name} {', '.join(names)}" for name, names in parts.items()) + "; erase" * self.erase


def inject_faults(cluster: NetworkedCluster, faults: Sequence[Fault]) -> dict[str, float]:
    """Each fault comes once the cluster has recovered from the last."""
    chance, without_majority, healing = random.Random(SEED), [], []
    with running_workload(cluster) as workload:
        for fault in faults:
            time.sleep(chance.uniform(0, 0.5))
            began = time.monotonic()
            ended = _inject(cluster, fault, workload)
            if not fault.majority:
                without_majority.append((began, ended))
            cluster.wait_until_whole(snapshots=False)
            wait_for_service(workload, receipts=1, since=time.monotonic())
            answer, receipt = longest_waits(workload, since=began)
            if fault.cut and fault.majority:
                healing.append(longest_waits(workload, since=ended)[1])
            waits = f"{answer:4.1f} s for an answer, {receipt:4.1f} s for a receipt"
            click.echo(f"  {waits}, {time.monotonic() - began:2.0f} s in all: {fault}", err=True)
    cluster.wait_until_whole()
    answers, receipts = _waits(workload)
    lost, returned = _compare_disks(cluster)

    def with_majority(spans: list[Span]) -> list[Span]:
        return [span for span in spans if not any(span[0] < end and start < span[1] for start, end in without_majority)]

    recoveries = [next(at for at in workload.whole_answers_at if at > end) - end for _, end in without_majority]
    return {
        "faults": len(faults),
        "lost_pages": len(lost),
        "returned_pages": len(returned),
        **{name: workload.counts[name] for name in COUNTS},
        "deliveries": len(receipts),
        "worst_outage_s": _longest(with_majority(answers)),
        "long_outages": sum(end - start > OUTAGE_LIMIT_SECONDS for start, end in with_majority(answers)),
        "worst_delivery_s": _longest(with_majority(receipts)),
        "worst_healing_s": max(healing, default=0.0),
        "worst_recovery_s": max(recoveries, default=0.0),
    }


def _inject(cluster: NetworkedCluster, fault: Fault, workload: Workload) -> float:
    """Return the time at which the fault ended."""
    leader = cluster.leader()
    first, second = sorted(set(cluster.named("nats")) - {leader})
    roles = {LEADER: leader, FOLLOWER: first, OTHER_FOLLOWER: second}

    def named(starts: Iterable[str]) -> list[str]:
        return [name for start in starts for name in cluster.named(roles.get(start, start)) or [start]]

    began, dead, frozen = time.monotonic(), named([*fault.kill, *fault.wipe]), named(fault.freeze)
    if fault.cut:
        cluster.cut(named(fault.cut), named(fault.cut_from))
    cluster.kill(*dead)
    for name in named(fault.wipe):
        cluster.wipe(name)
    for name in frozen:
        cluster.processes[name].send_signal(signal.SIGSTOP)
    injected = time.monotonic()
    if fault.erase:
        workload.take_down()
        time.sleep(1)  # So that each front end is asked for the page before the fault ends.
    if fault.lasting:
        wait_for_service(workload, receipts=len(NETWORKS), since=injected)
    time.sleep(max(began + fault.seconds - time.monotonic(), 0))
    for name in frozen:
        cluster.processes[name].send_signal(signal.SIGCONT)
    cluster.kill(*named(fault.then_kill))
    dead += named(fault.then_kill)
    cluster.heal()
    ended = time.monotonic()
    cluster.start(*dead)
    return ended


def wait_for_service(workload: Workload, receipts: int, since: float) -> None:
    """Until so many deliveries have been made since then, and a whole answer has come after the first."""

    def has_served() -> bool:
        ends = [end for start, end in workload.deliveries.copy() if start > since]
        return len(ends) >= receipts and workload.whole_answers_at[-1] > ends[0]

    wait_for(has_served, "receipts and an answer", PATIENCE_SECONDS, pause=0.05)


def longest_waits(workload: Workload, since: float) -> tuple[float, float]:
    """For a whole answer, and for a receipt."""
    answers, receipts = _waits(workload)
    return _longest(answers, since), _longest(receipts, since)


def _waits(workload: Workload) -> tuple[list[Span], list[Span]]:
    """For whole answers, and for receipts."""
    return list(pairwise(workload.whole_answers_at.copy())), workload.deliveries.copy()


def _longest(spans: Iterable[Span], since: float = 0.0) -> float:
    return max((end - start for start, end in spans if end > since), default=0.0)


def _compare_disks(cluster: NetworkedCluster) -> tuple[set[str], set[str]]:
    """The URLs that some replica lacks or has in another version, and those that it has and one machine does not."""
    wanted, lost, returned = _pages(cluster.one_machine), set(), set()
    for twins in ("-0", "-1"):
        held = _pages(
            *(cluster.directory / name / "index" for name in cluster.named("replica") if name.endswith(twins))
        )
        lost |= {url for url, page in wanted.items() if held.get(url) != page}
        returned |= held.keys() - wanted.keys()
    return lost, returned


def _pages(*indexes: Path) -> dict[str, tuple[str, str, int]]:
    pages = (page for index in indexes for page in repository.connect(index).export())
    return {page.url: (page.title, page.text, page.seen_at) for page in pages}
