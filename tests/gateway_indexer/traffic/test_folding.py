"""An idle connection is folded into a few numbers, which must change nothing but the memory that it takes."""

import tracemalloc
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from gateway_indexer.traffic.reader import TrafficReader
from rigs.craft import ACK, RST, SECOND, START, SYN, Talk, block, get, ok, page, want_all
from tests.gateway_indexer.traffic.test_stepping import with_mishaps

LOGIN, NO_LOGIN = "Authorization: NTLM a\r\n", "Authorization: Else a\r\n"
PAUSE = 3 * SECOND


def first_turn(header, **connection):
    talk = Talk(**connection)
    talk.client(get("/first", header))
    talk.server(ok(page("/first")))
    talk.client()
    return talk


def read_with_pauses(stretches, counters):
    reader, exchanges = TrafficReader(want_all, counters), []
    for number, packets in enumerate(stretches):
        exchanges += reader.advance(START + number * PAUSE) + reader.feed(block(packets, START + number * PAUSE))
    return exchanges + reader.finish(), reader.totals


@settings(max_examples=300)
@given(st.randoms(use_true_random=True), st.sampled_from([1000, 2**32 - 100]))
def test_a_folded_connection_goes_on_as_one_with_a_login_does_which_is_never_folded(random, isn):
    talk = first_turn(NO_LOGIN, client_isn=isn, server_isn=isn)
    opening = list(talk.packets)
    for turn in range(random.randrange(8)):
        talk.fetch(f"/{'a' * random.choice([1, 200])}{turn}")
        talk.client()
    random.choice([talk.close, lambda: talk.client(flags=RST | ACK), lambda: talk.client(flags=SYN)])()
    rest = with_mishaps(random, talk.packets[len(opening) :])
    if random.random() < 0.3:
        rest.insert(random.randrange(len(rest) + 1), random.choice(talk.handshake))
    one, other = sorted(random.randrange(len(rest) + 1) for _ in range(2))

    def seen(header):
        first = first_turn(header, client_isn=isn, server_isn=isn).packets
        exchanges, totals = read_with_pauses([first, rest[:one], rest[one:other], rest[other:]], counters := Counter())
        fields = "url", "body", "body_fault", "history_lost", "client", "server", "server_port"
        return [[getattr(each, field) for field in fields] for each in exchanges], counters, totals

    assert seen(NO_LOGIN) == seen(LOGIN)


def test_a_login_outlasts_a_pause():
    talk = first_turn(LOGIN)
    exchanges, _ = read_with_pauses([list(talk.packets), talk.fetch("/second")], Counter())
    assert [exchange.logged_in for exchange in exchanges] == [True, True]


def test_an_idle_connection_takes_little_memory():
    frames = block([packet for port in range(2000, 7000) for packet in first_turn("", port=port).packets])
    reader = TrafficReader(want_all, Counter())
    tracemalloc.start()
    try:
        reader.feed(frames)
        reader.advance(START + PAUSE)
        size, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert reader.totals.connections == 5000
    assert size < 5000 * 250
