import struct
from collections import Counter

import pytest

from gateway_indexer.traffic.reader import TrafficReader
from rigs.craft import Talk, block, chunked, fields_of, get, ok, outcomes, page, pages, read, want_all

EMPTY = b"HTTP/1.1 204 No Content\r\n\r\n"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
V2 = b"\r\n\r\n\0\r\nQUIT\n"
V2_ADDRESSES = bytes([192, 0, 2, 7, 192, 0, 2, 8]) + b"\x9c\x40\x01\xbb"


def converse(*messages, counters=None, **options):
    """The sides take turns, the client first. The result must be the same when every byte travels alone."""
    talk = Talk()
    for index, message in enumerate(messages):
        talk.send(index % 2 == 0, message)
    exchanges = read(talk.packets, counters, **options)
    if sum(map(len, messages)) < 5000:
        by_bytes = read([piece for packet in talk.packets for piece in packet.cut(1)], **options)
        assert list(map(fields_of, by_bytes)) == list(map(fields_of, exchanges))
    return exchanges


def test_fields_of_an_exchange():
    request = get("/a?b", "Cookie: a=1\r\nAccept: x\r\ncookie:b=2 \r\nACCEPT: y\r\n")
    answer = b"HTTP/1.1 404 Gone\nContent-Type: Text/HTML ; charset=x\nX: a\n\tb\nno colon\nContent-Length : 2\n\nno"
    (exchange,) = converse(request, answer)
    assert (exchange.method, exchange.url, exchange.status) == ("GET", "http://site.test/a?b", 404)
    assert exchange.request_headers.as_dict() == {"host": "site.test", "cookie": "a=1; b=2", "accept": "x, y"}
    assert exchange.response_headers.as_dict() == {
        "content-type": "Text/HTML ; charset=x",
        "x": "a b",
        "content-length": "2",
    }
    assert (exchange.media_type, exchange.body, exchange.body_size) == ("text/html", b"no", 2)
    assert (exchange.client, exchange.server_port) == (bytes([203, 0, 113, 10]), 80)
    assert not (exchange.history_lost or exchange.logged_in or exchange.tls)


@pytest.mark.parametrize(
    ("request_head", "url"),
    [
        (b"GET HTTP://Other.test/a HTTP/1.1\r\nHost: site.test", "http://Other.test/a"),
        (b"GET /a HTTP/1.1\r\nHost:", "http://198.51.100.10/a"),
        (b"\r\nGET /a HTTP/1.0", "http://198.51.100.10/a"),
        (b"GET /caf\xc3\xa9 a\tb HTTP/1.1\r\nHost: site.test", "http://site.test/caf%C3%A9%20a%09b"),
        (b"PURGE-ALL /a HTTP/1.1\r\nHost: site.test", "http://site.test/a"),
        (b"GET /a HTTP/1.1\r\nHost: site.test/public?", "http://site.test%2Fpublic%3F/a"),
        (b"GET /a HTTP/1.1\r\nHost: site.test\r\nHost: other.test", "http://site.test,%20other.test/a"),
        (b"GET .other.test/a HTTP/1.1\r\nHost: site.test", ".other.test/a"),
    ],
)
def test_url(request_head, url):
    assert [exchange.url for exchange in converse(request_head + b"\r\n\r\n", EMPTY)] == [url]


@pytest.mark.parametrize(
    ("answer", "body"),
    [
        (b"HTTP/1.1 100 \r\n\r\nHTTP/1.1 103\r\nLink: x\r\n\r\n" + ok(b"text"), b"text"),
        (ok(b"", "Connection: close\r\n"), b""),
        (ok(b"text") + b"\r\n", b"text"),
        (ok(b"text", "Content-Length: 4\r\n"), b"text"),
        (b"HTTP/1.1 304 Not Modified\r\nContent-Length: 99\r\n\r\n", None),
        (CHUNKED + b"A;name=value\r\n0123456789\r\n002 \nab\n0\r\nTrailer: x\r\n\r\n", b"0123456789ab"),
        (chunked(b"text").replace(b"OK\r\n", b"OK\r\nContent-Length: 2\r\n"), b"text"),
        (ok(b"text", "Content-Length: 5\r\n"), "ambiguous_length"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: -4\r\n\r\ntext", "ambiguous_length"),
        (CHUNKED + b"2\r\ntext\r\n0\r\n\r\n", "bad_chunk"),
        (CHUNKED + b"1" + b"0" * 16 + b"\r\n\r\n", "bad_chunk"),
    ],
)
def test_framing_of_an_answer_and_the_exchange_after_it(answer, body):
    assert outcomes(converse(get("/a"), answer, get("/b"), ok(page("/b")))) == [("/a", body), *pages("/b")]


def test_head_has_no_body_whatever_its_length():
    exchanges = converse(get("/a", method="HEAD") + get("/b"), ok(b"text")[:-4] + ok(page("/b")))
    assert outcomes(exchanges) == [("/a", None), *pages("/b")]


def test_uploads_are_stepped_over():
    inner = get("/inner")
    sized = get("/a", f"Content-Length: {len(inner)}\r\n", "POST") + inner
    pieces = get("/b", "Transfer-Encoding: chunked\r\n", "POST") + chunked(inner)[len(CHUNKED) :]
    assert outcomes(converse(sized + pieces, ok(page("/a")) + ok(page("/b")))) == pages("/a", "/b")


@pytest.mark.parametrize(
    "headers",
    [
        "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n",
        "Content-Length: 5\r\nContent-Length: 0\r\n",
        "Content-Length: +5\r\n",
        "Transfer-Encoding: xchunked\r\n",
        "Transfer-Encoding : chunked\r\n",
        "X: y\r\n Transfer-Encoding: chunked\r\n",
        "X: y\rCookie: session=1\r\n",
    ],
)
def test_nothing_is_paired_after_a_request_that_servers_read_differently(headers):
    odd = get("/odd", headers, "POST") + b"0\r\n\r\n"
    exchanges = converse(get("/a"), ok(page("/a")), odd, EMPTY, get("/public"), ok(b"private"))
    assert outcomes(exchanges) == pages("/a")
    assert converse(odd, EMPTY, get("/public"), ok(b"private")) == []


def test_an_unwanted_body_is_counted_but_not_kept():
    (exchange,) = converse(get("/a"), chunked(b"one", b"two"), wants_body=lambda _: False)
    assert (exchange.body, exchange.body_fault, exchange.body_size) == (None, None, 6)


def test_close_in_a_sized_body():
    talk = Talk()
    talk.client(get("/a"))
    talk.server(ok(b"text")[:-1])
    talk.close()
    assert outcomes(read(talk.packets)) == [("/a", "body_cut_short")]


@pytest.mark.parametrize(
    ("request_head", "status"),
    [(get("other.test:80", method="CONNECT"), 200), (get("/socket", "Upgrade: websocket\r\n"), 101)],
)
def test_tunnels_end_http(request_head, status):
    exchanges = converse(request_head, b"HTTP/1.1 %d Go\r\n\r\n" % status, get("/inside"), ok(b"inside"))
    assert [(exchange.status, exchange.body) for exchange in exchanges] == [(status, None)]


def test_a_refused_upgrade_does_not_end_http():
    exchanges = converse(get("/a", "Upgrade: h2c\r\n"), ok(page("/a")), get("/b"), ok(page("/b")))
    assert outcomes(exchanges) == pages("/a", "/b")


@pytest.mark.parametrize(("scheme", "lasts"), [("NTLM", True), ("negotiate", True), ("Basic", False)])
def test_a_login_can_last_for_the_connection(scheme, lasts):
    exchanges = converse(get("/a"), EMPTY, get("/b", f"Authorization: {scheme} abc\r\n"), EMPTY, get("/c"), EMPTY)
    assert (exchanges[0].logged_in, exchanges[2].logged_in) == (False, lasts)


def test_a_login_whose_requests_are_lost():
    talk = Talk()
    lost = talk.client(get("/a", "Authorization: NTLM abc\r\n"))
    talk.server(ok(b"", "WWW-Authenticate: NTLM def\r\n"))
    talk.fetch("/b")
    talk.close()
    assert [exchange.logged_in for exchange in read(talk.without(lost))] == [True]


@pytest.mark.parametrize(
    ("header", "client", "tls", "logged_in"),
    [
        (b"PROXY TCP4 192.0.2.7 192.0.2.8 40000 443\r\n", bytes([192, 0, 2, 7]), False, False),
        (b"PROXY TCP6 ::7 ::8 40000 443\r\n", bytes(15) + b"\x07", False, False),
        (b"PROXY UNKNOWN\r\n", None, False, False),
        (V2 + b"\x20\x00\x00\x00", None, False, False),
        (V2 + struct.pack("!BBH", 0x21, 0x11, 12) + V2_ADDRESSES, V2_ADDRESSES[:4], False, False),
        (V2 + b"\x21\x11\x00\x14" + V2_ADDRESSES + b"\x20\x00\x05\x01\0\0\0\0", V2_ADDRESSES[:4], True, False),
        (V2 + b"\x21\x11\x00\x14" + V2_ADDRESSES + b"\x20\x00\x05\x05\0\0\0\0", V2_ADDRESSES[:4], True, True),
    ],
)
def test_proxy_protocol(header, client, tls, logged_in):
    (exchange,) = converse(header + get("/a"), ok(page("/a")))
    assert outcomes([exchange]) == pages("/a")
    assert (exchange.proxied_client, exchange.proxied_tls, exchange.logged_in) == (client, tls, logged_in)


def test_a_second_proxy_header_is_not_believed():
    lines = b"PROXY TCP4 10.0.0.1 10.0.0.2 1 2\r\nPROXY TCP4 192.0.2.7 192.0.2.8 1 2\r\n"
    assert converse(lines + get("/a"), ok(page("/a"))) == []


def test_tls_joined_in_mid_record_counts_as_encrypted_from_the_next_record():
    talk, reader = Talk(), TrafficReader(want_all, Counter())
    reader.feed(block([talk.server(bytes(50)), talk.client(b"\x17\x03\x03\x00\x05hello"), talk.server(bytes(90))]))
    assert (reader.totals.encrypted_bytes, reader.totals.other_bytes) == (100, 50)


def test_bytes_are_counted_by_kind():
    web, tls, other = Talk(port=1), Talk(port=2), Talk(port=3)
    http = sum(len(packet.payload) for packet in web.fetch("/a"))
    tls.client(b"\x16\x03\x01\x00\x5f\x01" + bytes(94))
    tls.server(bytes(200))
    other.client(b"\x00" * 40)
    reader = TrafficReader(want_all, Counter())
    reader.feed(block(web.packets + tls.packets + other.packets))
    totals = reader.totals
    assert (totals.http_bytes, totals.encrypted_bytes, totals.other_bytes) == (http, 300, 40)
    assert (totals.packets, totals.connections) == (14, 3)
