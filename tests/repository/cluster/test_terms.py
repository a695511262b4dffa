"""When the log's leader is asked to hand over."""

from itertools import pairwise

from repository.cluster.front.terms import MAX_SILENT_SECONDS, POLL_SECONDS, HandoverPolicy
from repository.cluster.transport.leader import Peer, RaftGroup

HEARD, SILENT = 10**9, 5 * 10**9
SHORTEST_ELECTION_TIMEOUT = 4


def handovers(third, other=HEARD, front_ends=1):
    """Their times, while two servers take turns to lead and the third was last heard so many nanoseconds ago."""
    policies, (leader, follower), times = [HandoverPolicy() for _ in range(front_ends)], "ab", []
    for poll in range(int(2 * MAX_SILENT_SECONDS / POLL_SECONDS) * front_ends):
        now, group = poll * POLL_SECONDS / front_ends, RaftGroup(leader, [Peer(follower, other), Peer("c", third)])
        if policies[poll % front_ends].is_due(group, now):
            leader, follower = follower, leader
            times.append(now)
    return times


def test_handovers_outpace_a_silent_servers_elections_for_a_limited_time():
    for front_ends in (1, 5):
        times = handovers(SILENT, front_ends=front_ends)
        assert all(2 < later - earlier < SHORTEST_ELECTION_TIMEOUT for earlier, later in pairwise([0, *times]))
        assert abs(times[-1] - MAX_SILENT_SECONDS) < SHORTEST_ELECTION_TIMEOUT


def test_a_leader_that_hears_all_or_none_is_left_alone():
    assert handovers(HEARD) == handovers(SILENT, other=SILENT) == []


def test_a_leader_that_is_handed_back_between_two_polls_is_not_asked_again_at_once():
    policy, group = HandoverPolicy(), RaftGroup("a", [Peer("b", HEARD), Peer("c", SILENT)])
    assert [policy.is_due(group, now) for now in (0, 3, 3.5, 6)] == [False, True, False, True]
