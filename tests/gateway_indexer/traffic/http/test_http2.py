from collections import Counter

import hpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway_indexer.traffic.http.http2 import PREFACE
from gateway_indexer.traffic.http.http2_streams import MAX_STREAMS
from gateway_indexer.traffic.reader import TrafficReader
from rigs.craft import Talk, block, get, outcomes, page, pages, read, want_all
from rigs.craft import http2_frame as frame

DATA, HEADERS, RST_STREAM, SETTINGS, PUSH_PROMISE, CONTINUATION = 0, 1, 3, 4, 5, 9
END_STREAM, END_HEADERS, PADDED, PRIORITY = 0x01, 0x04, 0x08, 0x20


def request_fields(path, *more):
    return [(":method", "GET"), (":scheme", "http"), (":authority", "site.test"), (":path", path), *more]


class Http2Talk(Talk):
    def __init__(self, start=True):
        super().__init__()
        self.requests, self.answers = hpack.Encoder(), hpack.Encoder()
        if start:
            self.server(frame(SETTINGS, 0, 0))
            self.client(PREFACE + frame(SETTINGS, 0, 0))

    def ask(self, stream, path, *more):
        return self.client(
            frame(HEADERS, END_HEADERS | END_STREAM, stream, self.requests.encode(request_fields(path, *more)))
        )

    def head(self, stream, *more, status="200", flags=0):
        return self.server(
            frame(HEADERS, END_HEADERS | flags, stream, self.answers.encode([(":status", status), *more]))
        )

    def body(self, stream, data, flags=END_STREAM):
        return self.server(frame(DATA, flags, stream, data))

    def visit(self, stream, path):
        return self.ask(stream, path), self.head(stream), self.body(stream, page(path))


def test_a_field_repeated_to_the_limit_from_the_table():
    talk, value = Http2Talk(), "v" * 400
    talk.ask(1, "/a", *[("cookie", value), ("via", value)] * 254)
    talk.head(1, flags=END_STREAM)
    (exchange,) = read(talk.packets)
    joined = {"cookie": "; ".join([value] * 254), "via": ", ".join([value] * 254)}
    assert exchange.request_headers.as_dict() == {"host": "site.test", **joined}


@given(st.integers(1, 60))
def test_interleaved_streams_with_every_kind_of_frame(size):
    talk = Http2Talk()
    talk.ask(1, "/a", ("cookie", "a=1"), ("cookie", "b=2"))
    fields = talk.requests.encode(request_fields("/b"))
    talk.client(frame(HEADERS, END_STREAM | PADDED | PRIORITY, 3, b"\x02" + bytes(5) + fields[:3] + b"\0\0"))
    talk.client(frame(CONTINUATION, END_HEADERS, 3, fields[3:]))
    talk.head(3, status="103")
    talk.head(3)
    talk.head(1, ("content-type", "text/html"))
    talk.body(1, b"\x03one\0\0\0", PADDED)
    talk.body(3, page("/b"), 0)
    talk.server(frame(0xEE, 0, 0, b"an extension"))
    talk.body(1, b"two")
    talk.server(frame(HEADERS, END_HEADERS | END_STREAM, 3, talk.answers.encode([("trailer", "x")])))
    exchanges = read([piece for packet in talk.packets for piece in packet.cut(size)])
    assert outcomes(exchanges) == [("/a", b"onetwo"), *pages("/b")]
    assert exchanges[0].request_headers.as_dict() == {"host": "site.test", "cookie": "a=1; b=2"}
    assert exchanges[0].media_type == "text/html"


def test_a_second_request_uses_the_first_ones_table():
    talk = Http2Talk()
    (first, *_), (second, *_) = talk.visit(1, "/a"), talk.visit(3, "/a")
    assert len(second.payload) < len(first.payload)
    assert outcomes(read(talk.packets)) == pages("/a", "/a")


def test_upgrade():
    talk = Http2Talk(start=False)
    talk.client(get("/a", "Upgrade: h2c\r\n"))
    talk.server(b"HTTP/1.1 101 Switching\r\nUpgrade: h2c\r\n\r\n" + frame(SETTINGS, 0, 0))
    talk.head(1)
    talk.client(PREFACE)
    talk.body(1, page("/a"))
    talk.visit(3, "/b")
    assert outcomes(read(talk.packets)) == pages("/a", "/b")


def test_a_pushed_page_is_no_more_anonymous_than_the_request_that_caused_it():
    talk = Http2Talk()
    talk.ask(1, "/a", ("cookie", "session=1"))
    talk.server(frame(PUSH_PROMISE, END_HEADERS, 1, (2).to_bytes(4) + talk.answers.encode(request_fields("/pushed"))))
    talk.head(2)
    talk.body(2, page("/pushed"))
    (exchange,) = read(talk.packets)
    assert outcomes([exchange]) == pages("/pushed")
    assert exchange.request_headers.get("cookie") == "session=1"


@pytest.mark.parametrize("from_client", [True, False])
def test_reset(from_client):
    talk = Http2Talk()
    talk.ask(1, "/a")
    talk.head(1)
    talk.body(1, b"half", 0)
    talk.send(from_client, frame(RST_STREAM, 0, 1, bytes(4)))
    talk.body(1, b"late")
    talk.visit(3, "/b")
    assert outcomes(read(talk.packets)) == [("/a", "stream_reset"), *pages("/b")]


def test_a_body_shorter_than_declared():
    talk = Http2Talk()
    talk.ask(1, "/a")
    talk.head(1, ("content-length", "5"))
    talk.body(1, b"half")
    assert outcomes(read(talk.packets)) == [("/a", "body_cut_short")]


def test_a_gap_inside_data_costs_only_that_body():
    talk = Http2Talk()
    *_, body = talk.visit(1, "/a")
    before = talk.without(body)
    packets = [*before, body.part(0, 15), body.part(20), *talk.visit(3, "/b")]
    assert outcomes(read(packets)) == [("/a", "gap_in_body"), *pages("/b")]


@pytest.mark.parametrize("lost", [0, 1, 2])
def test_nothing_is_trusted_after_a_gap_that_may_have_touched_a_table(lost):
    talk, counters = Http2Talk(), Counter()
    _, second, _ = talk.visit(1, "/a"), talk.visit(3, "/b"), talk.visit(5, "/b")
    whole = [outcome for outcome in outcomes(read(talk.without(second[lost]), counters)) if outcome[1] != "gap_in_body"]
    assert whole == pages("/a")
    assert counters["header_table_lost"] == 1


@pytest.mark.parametrize("odd", [(":path", "/other"), ("host", "other.test")])
def test_a_request_with_two_names_is_dropped(odd):
    talk = Http2Talk()
    talk.ask(1, "/a", odd)
    talk.head(1, flags=END_STREAM)
    talk.visit(3, "/b")
    assert outcomes(read(talk.packets)) == pages("/b")


def test_a_stream_number_cannot_be_used_for_a_second_request():
    talk = Http2Talk()
    talk.ask(1, "/a")
    talk.visit(1, "/public")
    assert [path for path, _ in outcomes(read(talk.packets))] == ["/a"]


def test_memory_is_given_back_as_streams_end():
    talk, counters = Http2Talk(), Counter()
    reader = TrafficReader(want_all, counters)
    for stream in range(1, 5000, 2):
        talk.ask(stream, "/a")
        talk.head(stream)
        talk.body(stream, bytes(50_000))
        assert [exchange.body_size for exchange in reader.feed(block(talk.packets))] == [50_000]
        talk.packets.clear()
    assert not counters


def test_limits():
    talk, counters = Http2Talk(), Counter()
    for stream in range(1, 2 * MAX_STREAMS + 2, 2):
        talk.ask(stream, "/a")
    talk.client(frame(HEADERS, 0, 9999))
    for _ in range(20):
        talk.client(frame(CONTINUATION, 0, 9999, bytes(16_000)))
    talk.head(1)
    talk.body(1, page("/a"))
    assert outcomes(read(talk.packets, counters)) == pages("/a")
    assert counters == {"stream_limit": 1, "head_too_large": 1}
