"""Past each limit comes a counted refusal, and the ordinary page after it is read."""

import gzip
import json
import resource
import struct
import subprocess
import sys
from collections import Counter
from itertools import chain

import pytest

import repository
from gateway_indexer.cli.captures import Captures
from gateway_indexer.traffic.reader import TrafficReader
from gateway_indexer.traffic.tls.keys import KeyStore
from rigs.craft import SECOND, START, Talk, block, get, ok, outcomes, page, pages, pcap, want_all
from rigs.processes import CHECKOUT, GATEWAY_INDEXER

MEMORY_CAP = 512 << 20
PIECE = bytes(60_000)


def crowd(talk, thousands):
    """The same packets from that many clients."""
    packets = talk.packets * 1000
    frames = block(packets)
    for thousand in range(thousands):
        for index, packet in enumerate(packets):
            address = frames.frames[5 * index] + (26 if packet.from_client else 30)
            struct.pack_into("!I", frames.data, address, 1000 * thousand + index // len(talk.packets))
        yield frames


def records(frames):
    rows = zip(frames.frames[::5], frames.frames[1::5], strict=True)
    return pcap(frames.data[offset : offset + size] for offset, size in rows)[len(pcap([])) :]


def half_open_connections(thousands=150):
    talk = Talk()
    del talk.packets[1:]
    return crowd(talk, thousands)


def unanswered_requests():
    talk = Talk()
    talk.client(get("/unanswered"))
    return crowd(talk, 90)


def awaiting_keys():
    talk = Talk()
    talk.client(b"\x16\x03\x03\x00\x2a\x01\x00\x00\x26" + bytes(38))
    talk.server(b"\x16\x03\x03\x00\x2a\x02\x00\x00\x26" + bytes(35) + b"\xc0\x2f\x00")
    talk.server(b"\x14\x03\x03\x00\x01\x01" + b"\x16\x03\x03\x00\x28" + bytes(40))
    return crowd(talk, 5)


def stream(talk, from_client, pieces):
    yield block(talk.packets)
    for piece in pieces:
        yield block([talk.send(from_client, piece), talk.send(not from_client, b"")])
        talk.packets.clear()


def endless_body():
    talk = Talk(port=1)
    talk.client(get("/endless"))
    talk.server(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n")
    return stream(talk, False, [PIECE] * 10_000)


def many_large_bodies():
    for port in range(1, 31):
        talk = Talk(port)
        talk.client(get("/large"))
        talk.server(b"HTTP/1.1 200 OK\r\n\r\n")
        yield from stream(talk, False, [PIECE] * 400)


def endless_head():
    return stream(Talk(), True, [b"GET /a HTTP/1.1\r\nHost: ", *[b"x" * 60_000] * 1000])


def endless_pipeline():
    return stream(Talk(), True, [get("/a") * 1000] * 100)


def endless_hole():
    talk = Talk()
    yield block(talk.packets)
    talk.client(b"lost")
    for _ in range(1000):
        yield block([talk.client(PIECE)])


def tiny_segments_backwards():
    talk = Talk()
    yield block([*talk.handshake, *[talk.client(b"xx").part(1) for _ in range(40_000)][::-1]])


def endless_fragments():
    for number in range(5000):
        header = struct.pack("!BxHHHxB10x", 0x45, 20 + 8000, number, 0x2000, 6)
        yield block([bytes(12) + b"\x08\x00" + header + bytes(8000)])


FLOODS = {
    half_open_connections: "connection_limit",
    unanswered_requests: "memory_limit",
    awaiting_keys: "key_wait_limit",
    endless_body: "body_too_large",
    many_large_bodies: "memory_limit",
    endless_head: "head_too_large",
    endless_pipeline: "pipeline_limit",
    endless_hole: "reordering_limit",
    tiny_segments_backwards: "reordering_limit",
    endless_fragments: "fragment_limit",
}


def survive(name):
    """Runs in a process of its own. One page is under way all through the flood, and another comes after it."""
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    counters, during, after = Counter(), Talk(50_000), Talk(50_001)
    reader = TrafficReader(want_all, counters, KeyStore())
    during.fetch("/before")
    exchanges = reader.feed(block([*during.packets, during.client()]))
    for frames in globals()[name]():
        counters.update(exchange.body_fault for exchange in reader.feed(frames))
    after.fetch("/after")
    exchanges += reader.feed(block([during.client(get("/during")), during.server(ok(page("/during"))), *after.packets]))
    assert outcomes(exchanges) == pages("/before", "/during", "/after")
    assert not any(exchange.history_lost for exchange in exchanges)
    counters.update(exchange.body_fault for exchange in reader.finish())
    print(json.dumps(counters))


@pytest.mark.parametrize("flood", FLOODS, ids=lambda flood: flood.__name__)
def test_flood(flood):
    program = f"from tests.gateway_indexer.traffic.test_limits import survive; survive({flood.__name__!r})"
    figures = json.loads(subprocess.check_output([sys.executable, "-c", program], cwd=CHECKOUT))
    assert figures[FLOODS[flood]] > 0


def test_a_hundred_thousand_open_connections_leave_room_for_a_large_page():
    idle, large, counters = Talk(), Talk(port=1), Counter()
    idle.fetch("/a")
    reader = TrafficReader(want_all, counters)
    for tenth, frames in enumerate(crowd(idle, 100)):
        assert len(reader.feed(frames) + reader.advance(START + (tenth + 1) * SECOND // 10)) == 1000
    large.client(get("/large"))
    large.server(ok(PIECE * 250)[: -250 * len(PIECE)])
    exchanges = [exchange for frames in stream(large, False, [PIECE] * 250) for exchange in reader.feed(frames)]
    assert outcomes(exchanges) == [("/large", PIECE * 250)]
    assert (reader.totals.connections, counters) == (100_001, {})


def test_replay_answers_a_hundred_thousand_waiting_requests_and_says_what_it_drops(tmp_path, capsys):
    talk = Talk()
    talk.client(get("/a", "".join(f"X-Field-{number}: {'x' * 30}\r\n" for number in range(10))))
    requests = b"".join(map(records, crowd(talk, 100)))
    talk.packets.clear()
    talk.server(ok(b"answer"))
    (tmp_path / "open.pcap").write_bytes(pcap([]) + requests + b"".join(map(records, crowd(talk, 100))))
    captures = Captures([str(tmp_path / "open.pcap")], None, None, None)
    with captures.reading(want_all, show_progress=False) as blocks:
        assert sum(map(len, blocks)) == 100_000
    assert (captures.oddities, capsys.readouterr().err) == ({}, "")

    (tmp_path / "flood.pcap").write_bytes(pcap([]) + b"".join(map(records, endless_pipeline())))
    with Captures([str(tmp_path / "flood.pcap")], None, None, None).reading(want_all, show_progress=False) as blocks:
        list(blocks)
    assert "pages may be missing: pipeline_limit (1)" in capsys.readouterr().err


def test_replay_outlasts_one_flood_after_another_under_the_cap(tmp_path):
    talk = Talk(port=2)
    bodies = {"/bomb": gzip.compress(bytes(1 << 20)) * 2000, "/nested": gzip.compress(b"<div>" * 200_000)}
    for path, body in bodies.items():
        talk.client(get(path))
        talk.server(ok(body, "Content-Encoding: gzip\r\n"))
    talk.fetch("/ordinary")

    capped = ["prlimit", f"--data={MEMORY_CAP}", *GATEWAY_INDEXER]
    command = [*capped, "replay", "-", "--index", tmp_path / "index", "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=CHECKOUT) as replay:
        replay.stdin.write(pcap([]))
        replay.stdin.writelines(map(records, chain(half_open_connections(1000), endless_body())))
        replay.stdin.write(records(block(piece for packet in talk.packets for piece in packet.cut(60_000))))
        summary = json.loads(replay.communicate()[0])
    assert summary["oddities"]["connection_limit"] > 800_000
    assert summary["skipped"]["decoded_too_large"] == summary["skipped"]["incomplete_body"] == 1
    assert repository.connect(tmp_path / "index").search("ordinary").total == 1
