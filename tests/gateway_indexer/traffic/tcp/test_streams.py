"""TCP reassembly, seen through the exchanges that come out of it."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway_indexer.traffic.reader import TrafficReader
from rigs.craft import (
    ACK,
    FIN,
    RST,
    SECOND,
    START,
    SYN,
    Talk,
    block,
    chunked,
    get,
    ok,
    outcomes,
    page,
    pages,
    read,
    want_all,
)

UNSIZED = b"HTTP/1.0 200 OK\r\n\r\n"


def one_page(**numbers):
    """A connection up to its answer, and that answer in three segments."""
    talk = Talk(**numbers)
    _, answer = talk.fetch("/a")
    return talk, talk.without(answer), [answer.part(0, 80), answer.part(80, 90), answer.part(90)]


@settings(max_examples=300)
@given(st.randoms(use_true_random=True), st.sampled_from([1000, 2**31 - 50, 2**32 - 50]), st.booleans())
def test_cutting_reordering_and_repeating_change_nothing(random, isn, shuffle_handshake):
    talk = Talk(client_isn=isn, server_isn=isn - 20)
    talk.fetch("/a")
    talk.client(get("/b") + get("/c", method="HEAD") + get("/d", "Content-Length: 3\r\n", "POST") + b"x=1")
    talk.server(chunked(b"one", b"two" * 9) + ok(b"12345")[:-5] + b"HTTP/1.1 100 Continue\r\n\r\n" + ok(b""))
    talk.client(get("/e"))
    talk.server(UNSIZED + page("/e"))
    talk.close()
    packets = [
        piece
        for packet in talk.packets
        for _ in range(random.randint(1, 3))
        for piece in packet.cut(random.choice([1, 2, 7, 30, 1000]))
    ]
    reach = random.choice([0, 3, 30, 10_000])
    order = sorted(range(len(packets)), key=lambda index: index + random.uniform(0, reach))
    first = talk.handshake[random.randrange(2) :][:1] if shuffle_handshake else talk.handshake
    assert outcomes(read(first + [packets[index] for index in order])) == [
        *pages("/a"),
        ("/b", b"one" + b"two" * 9),
        ("/c", None),
        ("/d", b""),
        *pages("/e"),
    ]


def test_ack_before_the_data_that_it_covers():
    talk, before, answer = one_page()
    assert outcomes(read([*before, talk.client(), *answer])) == pages("/a")


def test_answer_before_its_request_without_a_handshake():
    request, answer = Talk().fetch("/a")
    assert outcomes(read([answer, request.part(9), request.part(0, 9)][::-1])) == pages("/a")
    assert outcomes(read([answer, request])) == pages("/a")


@pytest.mark.parametrize("flag", [FIN, RST])
def test_close_ahead_of_a_late_segment(flag):
    talk, before, (first, second, third) = one_page()
    assert outcomes(read([*before, first, third, talk.server(flags=flag | ACK), second])) == pages("/a")


@pytest.mark.parametrize("start", [0, 3], ids=["handshake", "none"])
def test_packets_without_acknowledgment_numbers_go_by_their_order(start):
    talk = Talk(client_isn=100, server_isn=5000)
    talk.fetch("/a")
    talk.fetch("/b")
    assert outcomes(read([replace(packet, ack=0) for packet in talk.packets[start:]])) == pages("/a", "/b")


def test_no_handshake_and_no_fin_appears_once_the_connection_is_quiet():
    reader = TrafficReader(want_all, Counter())
    assert reader.feed(block(Talk().fetch("/a"))) == []
    exchanges = reader.advance(START + SECOND)
    assert outcomes(exchanges) == pages("/a")
    assert exchanges[0].history_lost


@pytest.mark.parametrize("closed", [True, False])
@pytest.mark.parametrize("shift", [-5000, 20, 2**30])
def test_ports_used_again(closed, shift):
    first, second = Talk(), Talk(client_isn=1000 + shift, server_isn=900_000_000 + shift)
    first.fetch("/a")
    if closed:
        first.close()
    second.fetch("/b")
    exchanges = read(first.packets + second.packets)
    assert outcomes(exchanges) == pages("/a", "/b")
    assert not any(exchange.history_lost for exchange in exchanges)


def test_ports_used_again_with_the_second_handshake_lost():
    first, second = Talk(), Talk(client_isn=2**30, server_isn=5)
    first.fetch("/a")
    first.close()
    assert outcomes(read([*first.packets, *second.fetch("/b")])) == pages("/a", "/b")


def test_late_copies_of_a_closed_connection_add_nothing():
    talk = Talk()
    talk.fetch("/a")
    talk.close()
    assert outcomes(read(talk.packets * 2)) == pages("/a")


def test_unsized_body_ends_with_fin_only():
    def ending(close, lose_last=False):
        talk = Talk()
        talk.client(get("/a"))
        talk.server(UNSIZED + b"one ")
        last = talk.server(b"two")
        close(talk)
        return outcomes(read(talk.without(last) if lose_last else talk.packets))

    assert ending(Talk.close) == [("/a", b"one two")]
    assert ending(Talk.close, lose_last=True) == [("/a", "gap_in_body")]
    assert ending(lambda talk: talk.server(flags=FIN | ACK), lose_last=True) == [("/a", "gap_in_body")]
    assert ending(lambda talk: talk.server(flags=RST | ACK)) == [("/a", "connection_reset")]
    assert ending(lambda talk: talk.client(flags=RST)) == [("/a", "connection_reset")]
    assert ending(lambda talk: None) == [("/a", "capture_ended")]


@pytest.mark.parametrize("distance", [-(2**20), 7, 2**20, 2**30])
@pytest.mark.parametrize("flags", [RST, RST | ACK, FIN | ACK, SYN])
def test_stray_control_packets_are_ignored(distance, flags):
    _, before, (first, second, third) = one_page()
    stray = replace(second, seq=second.seq + distance, flags=flags, payload=b"")
    assert outcomes(read([*before, first, stray, second, third])) == pages("/a")


@pytest.mark.parametrize("distance", [-(2**20), 2**20, 2**30])
def test_data_far_from_the_stream_is_ignored(distance):
    talk, before, answer = one_page()
    stray = replace(answer[0], seq=answer[0].seq + distance, payload=ok(b"forged"))
    assert outcomes(read([*before, stray, *answer, *talk.fetch("/b"), *talk.close()])) == pages("/a", "/b")


def test_two_versions_of_a_request_pair_with_nothing():
    talk, counters = Talk(), Counter()
    real, _ = talk.fetch("/secret")
    decoy = replace(real, payload=get("/public"))
    assert read([*talk.handshake, decoy, *talk.packets[3:]], counters) == []
    assert counters["conflicting_data"] == 1


@pytest.mark.parametrize("delivered", [True, False])
def test_two_versions_of_a_body_are_not_indexed(delivered):
    _, before, (first, second, third) = one_page()
    other = replace(second, payload=b"x" * 10)
    middle = [first, other, second] if delivered else [first.part(0, 75), other, second, first]
    assert outcomes(read([*before, *middle, third])) == [("/a", "conflicting_data")]


@pytest.mark.parametrize("seed", range(60))
def test_a_resent_byte_is_compared_until_it_is_acknowledged(seed):
    chance, talk = Random(seed), Talk()
    talk.client(get("/a"))
    body = chance.randbytes(chance.choice([300, 90_000]))
    message = ok(body)
    cuts = sorted({0, *chance.sample(range(len(message) - 1), 150), len(message) - 1})
    parts = [talk.server(message[start:end]) for start, end in pairwise(cuts)]
    acked = chance.randrange(len(message) - 1)
    talk.packets.append(replace(talk.client(), ack=parts[0].seq + acked))
    del talk.packets[-2]
    changed = chance.choice([chance.randrange(len(message) - 1), acked, max(acked - 1, 0)])
    talk.packets.append(replace(parts[0], seq=parts[0].seq + changed, payload=bytes([message[changed] ^ 1])))
    talk.server(message[-1:])
    assert outcomes(read(talk.packets)) == [("/a", body if changed < acked else "conflicting_data")]


def test_a_hole_is_given_up_only_once_the_other_side_has_it():
    talk, before, (first, _, third) = one_page()
    reader = TrafficReader(want_all, Counter())
    assert reader.feed(block([*before, first, third])) + reader.advance(START + 10 * SECOND) == []
    assert outcomes(reader.feed(block([talk.client()], START + 10 * SECOND)) + reader.advance(START + 12 * SECOND)) == [
        ("/a", "gap_in_body")
    ]


def test_connections_expire_by_packet_time():
    _, before, answer = one_page()
    reader = TrafficReader(want_all, Counter())
    assert reader.feed(block([*before, answer[0]])) + reader.advance(START + 500 * SECOND) == []
    assert reader.totals.connections == 1
    assert outcomes(reader.advance(START + 700 * SECOND)) == [("/a", "connection_expired")]
    assert reader.totals.connections == 0


def test_no_reference_into_the_block_is_kept():
    _, before, (first, second, third) = one_page()
    reader = TrafficReader(want_all, Counter())
    reused = block([*before, first, third])
    reader.feed(reused)
    reused.data[:] = bytes(len(reused.data))
    reused.data.clear()  # Fails if a view of it is alive.
    assert outcomes(reader.feed(block([second]))) == pages("/a")


def test_expiry_follows_a_clock_that_is_set_back():
    reader = TrafficReader(want_all, Counter())
    reader.advance(START + 10**6 * SECOND)
    reader.feed(block(one_page()[1]))
    reader.advance(START + 2 * SECOND)
    assert reader.totals.connections == 1
    reader.advance(START + 700 * SECOND)
    assert reader.totals.connections == 0
