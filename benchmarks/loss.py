"""The share of pages recovered when packets are dropped at random, beside tshark and tcpflow."""

import json
import random
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from http.client import HTTPException, HTTPResponse
from io import BytesIO
from itertools import islice, pairwise
from pathlib import Path
from socket import socket
from types import SimpleNamespace
from typing import cast

from dpkt import pcap

from benchmarks.support import workloads
from benchmarks.support.peer import tcpflow
from gateway_indexer.sources.files.files import read_captures
from gateway_indexer.traffic.http.codings import CodingError, decode_body
from gateway_indexer.traffic.reader import TrafficReader
from rigs.machine import MEMORY, need
from rigs.processes import run

LOSSES = (0.001, 0.01, 0.05)
PACKETS = 25_000
"""Of the cold workload. tshark prints each body several times over, which makes the whole of it too slow."""

Pages = Iterator[tuple[str, bytes]]
"""Each URL with the decoded body that a tool files under it."""

_REQUEST = re.compile(rb"GET (\S+) HTTP/1\.1\r\nHost: (\S+)\r\n")
_ANSWER = re.compile(rb"HTTP/1\.1 200 OK\r\n")


def measure() -> dict[str, float]:
    need("tshark", "tcpflow")
    workload = workloads.cold()
    tools: dict[str, Callable[[Path], Pages]] = {"ours": ours, "tshark": _tshark, "tcpflow": _tcpflow}
    with tempfile.TemporaryDirectory(dir=MEMORY) as scratch:
        capture = Path(scratch, "capture.pcap")
        drop_packets(workload.capture, capture, 0)
        total, _ = score(_tcpflow(capture), workload.pages)
        figures: dict[str, float] = {"pages": total}
        for loss in LOSSES:
            drop_packets(workload.capture, capture, loss)
            for name, read in tools.items():
                right, wrong = score(read(capture), workload.pages)
                figures[f"{name}_recovered_at_{loss:.1%}"] = right / total
                figures[f"{name}_wrong_pages_at_{loss:.1%}"] = wrong
    return figures


def drop_packets(source: Path, target: Path, share: float, seed: int = workloads.SEED) -> None:
    chance = random.Random(seed)
    with source.open("rb") as whole, target.open("wb") as lossy:
        kept = (packet for packet in islice(pcap.Reader(whole), PACKETS) if chance.random() >= share)
        pcap.Writer(lossy, snaplen=1 << 16).writepkts(kept)


def score(pages: Pages, served: dict[str, Path]) -> tuple[int, int]:
    """How many bodies are what was served at their URL, and how many are not."""
    verdicts = Counter(url in served and served[url].read_bytes() == body for url, body in pages)
    return verdicts[True], verdicts[False]


def ours(capture: Path) -> Pages:
    reader = TrafficReader(lambda exchange: True, Counter())
    exchanges = [exchange for block in read_captures([capture], print) for exchange in reader.feed(block)]
    for exchange in exchanges + reader.finish():
        if exchange.body is not None:
            yield exchange.url, decode_body(exchange.body, exchange.response_headers.get("content-encoding"))


def _tshark(capture: Path) -> Pages:
    command = ["tshark", "-r", str(capture), "-Y", "http.response", "-T", "ek", "-x", "-J", "http"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        for line in process.stdout:
            layer = json.loads(line.decode(errors="replace")).get("layers", {}).get("http", [])
            for message in layer if isinstance(layer, list) else [layer]:
                if "http_http_response_for_uri" in message and "http_http_file_data_raw" in message:
                    yield message["http_http_response_for_uri"], bytes.fromhex(message["http_http_file_data_raw"])


def _tcpflow(capture: Path) -> Pages:
    """tcpflow only writes streams. We search them for heads, so that a hole costs no more than it must, and pair the
    heads in order, since the streams hold nothing else to go by."""
    with tempfile.TemporaryDirectory(dir=MEMORY) as flows:
        run(*tcpflow(flows, "-r", capture))
        for from_client in Path(flows).glob("*.00080"):
            from_server = from_client.with_name("-".join(reversed(from_client.name.split("-"))))
            answers = from_server.read_bytes() if from_server.exists() else b""
            starts = [match.start() for match in _ANSWER.finditer(answers)]
            requests = _REQUEST.findall(from_client.read_bytes())
            for (target, host), (start, end) in zip(requests, pairwise([*starts, len(answers)]), strict=False):
                if (body := _body(answers[start:end])) is not None:
                    yield f"http://{host.decode()}{target.decode()}", body


def _body(message: bytes) -> bytes | None:
    answer = HTTPResponse(cast(socket, SimpleNamespace(makefile=lambda mode: BytesIO(message))))
    try:
        answer.begin()
        return decode_body(answer.read(), answer.headers.get("content-encoding", ""))
    except (HTTPException, CodingError):
        return None
