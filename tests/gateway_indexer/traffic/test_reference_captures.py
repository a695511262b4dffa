"""Captures from other projects' test data, against the exchanges that they are known to hold."""

import hashlib
import json
from collections import Counter

import pytest

from gateway_indexer.sources.files.files import read_captures
from gateway_indexer.traffic.http.codings import decode_body
from gateway_indexer.traffic.reader import TrafficReader
from gateway_indexer.traffic.tls.keys import KeyStore
from rigs.processes import SHARED

FIELDS = ("method", "url", "status", "content_type", "body_sha256")


def is_text(exchange):
    return exchange.status == 200 and exchange.media_type in ("text/html", "text/plain")


def summary(exchange):
    digest = None
    if exchange.body is not None:
        body = decode_body(exchange.body, exchange.response_headers.get("content-encoding"))
        digest = hashlib.sha256(body).hexdigest()
    return exchange.method, exchange.url, exchange.status, exchange.media_type, digest


@pytest.mark.parametrize("path", sorted(SHARED.glob("captures/*.pcap*")), ids=lambda path: path.name)
def test_known_exchanges(path):
    known = json.loads(path.with_name(path.name.partition(".")[0] + ".expected.json").read_text())
    keys, counters = KeyStore(), Counter()
    if known["keylog"]:
        keys.add(path.with_name(known["keylog"]).read_bytes() + b"\n")
    reader = TrafficReader(is_text, counters, keys)
    exchanges = [exchange for block in read_captures([path], print) for exchange in reader.feed(block)]
    exchanges += reader.finish()
    expected = Counter(tuple(exchange[field] for field in FIELDS) for exchange in known["exchanges"])
    assert Counter(map(summary, exchanges)) == expected, counters
