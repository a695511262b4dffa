"""A gateway under load: a million pages in its ledger, 100,000 open connections, and visitors to changing pages."""

import itertools
import os
import random
import socket
import struct
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, fields
from pathlib import Path

import dpkt

from benchmarks.support import visitors, workloads
from benchmarks.support.live_setup import LiveSetup
from benchmarks.support.resources import memory_mb, peak_memory_mb
from gateway_indexer.admission.verdicts import INDEXED
from gateway_indexer.pipeline import versions
from gateway_indexer.state.database import open_state, transaction
from gateway_indexer.state.keys import signed
from gateway_indexer.state.ledger import Entry, Ledger
from gateway_indexer.traffic.http.fields import Fields
from repository.model import page_key
from rigs.network import SERVER, Host
from rigs.unprivileged import NOBODY

LEDGER_PAGES = 1_000_000
CONNECTIONS = 100_000
REQUESTS_A_SECOND = 400
"""From real visitors. The open connections make as many again, so each speaks about every four minutes."""
LARGEST_PAGE_SECONDS = 60
"""The largest page sets the peak, so even a short run asks for it."""

_FIRST_LARGEST_PAGE = 10
_OPENING_PAUSE_SECONDS = 0.05
_IP_AND_TCP = struct.Struct("!BxH4xBB2x4s4sHHIIBBH4x")
_OPENED_AT_ONCE = 1000
_TO_NOBODY = bytes.fromhex("020000000002 020000000001 0800")


@dataclass(frozen=True)
class LoadResult:
    memory_mb: list[float]
    """Of the gateway with its workers, about once a second while the visitors come."""
    peak_mb: float
    """Since its start, and between the samples too."""
    metrics: dict[str, float]


def apply_load(setup: LiveSetup, seconds: float) -> LoadResult:
    hosts = [site.name for site in setup.content.sites]
    _fill_ledger(setup.deployed.folder / "state", hosts)
    network, chance = setup.deployed.network, random.Random(workloads.SEED)
    memory: list[float] = []
    visits = itertools.cycle(visitors.plan(workloads.with_revisits_and_images(setup.content, chance), chance))
    pages, peak = setup.content.pages, 0.0
    largest = visitors.plan([max(pages, key=lambda url: pages[url].stat().st_size)], chance)
    with setup.running() as gateway, closing(_OpenConnections(network.server, hosts[0])) as connections:
        for _ in range(CONNECTIONS // _OPENED_AT_ONCE):
            connections.speak(_OPENED_AT_ONCE)
            peak = max(peak, peak_memory_mb(gateway.pid))
            time.sleep(_OPENING_PAUSE_SECONDS)
        end = time.monotonic() + seconds
        while (start := time.monotonic()) < end:
            connections.speak(REQUESTS_A_SECOND)
            with network.client.entered():
                heavy = largest if len(memory) % LARGEST_PAGE_SECONDS == _FIRST_LARGEST_PAGE else []
                sum(visitors.browse([*heavy, *_take_requests(visits, REQUESTS_A_SECOND)]))
            peak = max(peak, peak_memory_mb(gateway.pid))
            memory.append(memory_mb(gateway.pid))
            time.sleep(max(start + 1 - time.monotonic(), 0))
        metrics = setup.deployed.metrics()
    if metrics["pages"] < LEDGER_PAGES:
        raise RuntimeError("the gateway did not have the whole ledger")
    return LoadResult(memory, peak, metrics)


def _take_requests(visits: Iterator[visitors.BrowserVisit], count: int) -> Iterator[visitors.BrowserVisit]:
    while count > 0:
        visit = next(visits)
        count -= len(visit.targets)
        yield visit


def _fill_ledger(state: Path, hosts: list[str]) -> None:
    """Writes the entries directly, since visiting so many pages would take most of an hour."""
    now = time.time_ns() // 1000
    entry = Entry(verdict=INDEXED, seen_at=now, decided_at=now, sent_at=now)
    headers = Fields([("etag", '"5f3c1a2b-8d41"'), ("last-modified", "Tue, 18 Aug 2020 18:12:27 GMT")])
    versions.record(entry, versions.Hashes(*(random.Random(part).getrandbits(63) for part in range(3))), headers)
    alike = {field.name: getattr(entry, field.name) for field in fields(entry) if field.name not in ("url", "host")}
    pages = []
    for number, host in zip(range(LEDGER_PAGES), itertools.cycle(hosts)):
        url = f"http://{host}/archive/{number // 1000}/article-number-{number}.html"
        pages.append((signed(page_key(url)), url, host))
    insert = f"INSERT INTO ledger (key, url, host, {', '.join(alike)}) VALUES (?, ?, ?{', ?' * len(alike)})"
    with open_state(state) as db:
        Ledger(db)
        with transaction(db):
            db.executemany(insert, ((*page, *alike.values()) for page in sorted(pages)))
    for path in state, *state.iterdir():
        os.chown(path, NOBODY, NOBODY)


class _OpenConnections:
    """Crafted, since a process may seldom hold so many sockets. The frames reach the router and go no further."""

    def __init__(self, sender: Host, host: str) -> None:
        with sender.entered():
            self._wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
        self._wire.bind(("eth0", 0))
        headers = "".join(f"{name}: {value}\r\n" for name, value in visitors.HEADERS.items())
        self._request = f"GET /style.css HTTP/1.1\r\nHost: {host}\r\n{headers}\r\n".encode()
        self._answer = b"HTTP/1.1 200 OK\r\nContent-Type: text/css\r\nContent-Length: 4\r\n\r\np {}"
        self._turns = itertools.count()

    def close(self) -> None:
        self._wire.close()

    def speak(self, count: int) -> None:
        """The next few connections each make a request, after a handshake if it is their first."""
        for turn in itertools.islice(self._turns, count):
            exchanges, number = divmod(turn, CONNECTIONS)
            port, address = divmod(number, len(visitors.ADDRESSES))
            client, server = (visitors.ADDRESSES[address], 2000 + port), (SERVER, 80)
            asked, answered = 1 + exchanges * len(self._request), 1 + exchanges * len(self._answer)
            if not exchanges:
                self._send(client, server, 0, 0, dpkt.tcp.TH_SYN)
                self._send(server, client, 0, 1, dpkt.tcp.TH_SYN | dpkt.tcp.TH_ACK)
            self._send(client, server, asked, answered, dpkt.tcp.TH_ACK, self._request)
            self._send(server, client, answered, asked + len(self._request), dpkt.tcp.TH_ACK, self._answer)
            self._send(client, server, asked + len(self._request), answered + len(self._answer), dpkt.tcp.TH_ACK)

    def _send(
        self, source: tuple[str, int], sink: tuple[str, int], seq: int, ack: int, flags: int, data: bytes = b""
    ) -> None:
        """With no checksums, as offloads leave a packet."""
        addresses = socket.inet_aton(source[0]), socket.inet_aton(sink[0])
        ip = 0x45, _IP_AND_TCP.size + len(data), 64, socket.IPPROTO_TCP, *addresses
        self._wire.send(_TO_NOBODY + _IP_AND_TCP.pack(*ip, source[1], sink[1], seq, ack, 0x50, flags, 0xFFFF) + data)
