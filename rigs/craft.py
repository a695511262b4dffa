"""Writes TCP conversations as packets, and reads them back."""

import struct
from array import array
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from ipaddress import ip_address
from typing import SupportsBytes

from gateway_indexer.traffic.http.fields import Fields
from gateway_indexer.traffic.http.model import Exchange
from gateway_indexer.traffic.packets.frames import FrameBlock, LinkType
from gateway_indexer.traffic.reader import TrafficReader
from gateway_indexer.traffic.tls.keys import KeyStore

FIN, SYN, RST, ACK = 0x01, 0x02, 0x04, 0x10
CLIENT, SERVER = ip_address("203.0.113.10").packed, ip_address("198.51.100.10").packed
START = 1_700_000_000_000_000
SECOND = 1_000_000

Frames = Iterable[SupportsBytes]


@dataclass(frozen=True)
class Packet:
    from_client: bool
    seq: int
    ack: int
    flags: int
    payload: bytes
    port: int

    def part(self, start: int, end: int | None = None) -> "Packet":
        return replace(self, seq=self.seq + start, payload=self.payload[start:end])

    def cut(self, size: int) -> list["Packet"]:
        return [self.part(start, start + size) for start in range(0, len(self.payload), size)] or [self]

    def tcp(self) -> bytes:
        ports = (self.port, 80) if self.from_client else (80, self.port)
        numbers = self.seq % 2**32, self.ack % 2**32
        return struct.pack("!HHIIBBHI", *ports, *numbers, 0x50, self.flags, 65535, 0) + self.payload

    def ip(self) -> bytes:
        addresses = CLIENT + SERVER if self.from_client else SERVER + CLIENT
        return struct.pack("!BBHIBBH", 0x45, 0, 40 + len(self.payload), 0, 64, 6, 0) + addresses + self.tcp()

    def __bytes__(self) -> bytes:
        return bytes(12) + b"\x08\x00" + self.ip()


class Talk:
    """A connection. Each packet acknowledges all that the other side has sent so far."""

    def __init__(self, port: int = 40000, client_isn: int = 1_000, server_isn: int = 900_000_000) -> None:
        self.port = port
        self.next = {True: client_isn, False: server_isn}
        self.packets: list[Packet] = []
        self.handshake = [self.client(flags=SYN), self.server(flags=SYN | ACK), self.client()]

    def client(self, payload: bytes = b"", flags: int = ACK) -> Packet:
        return self.send(True, payload, flags)

    def server(self, payload: bytes = b"", flags: int = ACK) -> Packet:
        return self.send(False, payload, flags)

    def send(self, from_client: bool, payload: bytes, flags: int = ACK) -> Packet:
        ack = self.next[not from_client] if flags & ACK else 0
        self.packets.append(Packet(from_client, self.next[from_client], ack, flags, payload, self.port))
        self.next[from_client] += len(payload) + bool(flags & (SYN | FIN))
        return self.packets[-1]

    def fetch(self, path: str) -> tuple[Packet, Packet]:
        """A request for `path`, and an answer whose body names it."""
        return self.client(get(path)), self.server(ok(page(path)))

    def close(self) -> list[Packet]:
        return [self.server(flags=FIN | ACK), self.client(flags=FIN | ACK), self.server()]

    def without(self, *lost: Packet) -> list[Packet]:
        return [packet for packet in self.packets if not any(packet is other for other in lost)]


def get(path: str, headers: str = "", method: str = "GET") -> bytes:
    return f"{method} {path} HTTP/1.1\r\nHost: site.test\r\n{headers}\r\n".encode()


def ok(body: bytes, headers: str = "") -> bytes:
    return f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\n{headers}\r\n".encode() + body


def chunked(*pieces: bytes) -> bytes:
    head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    return head + b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in (*pieces, b""))


def http2_frame(kind: int, flags: int, stream: int, payload: bytes = b"") -> bytes:
    return len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + payload


def page(path: str) -> bytes:
    return f"<p>This is the page at {path}, and no other.</p>".encode()


def block(packets: Frames, time: int = START, link_type: int = LinkType.ETHERNET) -> FrameBlock:
    data, table = bytearray(), array("q")
    for frame in map(bytes, packets):
        table.extend([len(data), len(frame), len(frame), time, link_type])
        data += frame
    return FrameBlock(data, memoryview(table))


def want_all(_: Exchange) -> bool:
    return True


def read(
    packets: Frames,
    counters: Counter[str] | None = None,
    wants_body: Callable[[Exchange], bool] = want_all,
    keys: KeyStore | None = None,
    link_type: int = LinkType.ETHERNET,
) -> list[Exchange]:
    reader = TrafficReader(wants_body, Counter() if counters is None else counters, keys)
    return reader.feed(block(packets, link_type=link_type)) + reader.finish()


def outcomes(exchanges: Iterable[Exchange]) -> list[tuple[str, str | bytes | None]]:
    """Each exchange's path, with its body or the reason why it has none."""
    return [("/" + exchange.url.split("/", 3)[3], exchange.body_fault or exchange.body) for exchange in exchanges]


def fields_of(exchange: Exchange) -> dict[str, object]:
    values = {name: getattr(exchange, name) for name in dir(exchange) if not name.startswith("_")}
    del values["head_size"]
    return {name: value.as_dict() if isinstance(value, Fields) else value for name, value in values.items()}


def pages(*paths: str) -> list[tuple[str, bytes]]:
    return [(path, page(path)) for path in paths]


def pcap(packets: Frames, order: str = "<", nanoseconds: bool = False, time: int = START) -> bytes:
    magic = 0xA1B23C4D if nanoseconds else 0xA1B2C3D4
    seconds, fraction = time // SECOND, time % SECOND * (1000 if nanoseconds else 1)
    records = (struct.pack(order + "4I", seconds, fraction, len(f), len(f)) + f for f in map(bytes, packets))
    return struct.pack(order + "IHH4I", magic, 2, 4, 0, 0, 262144, LinkType.ETHERNET) + b"".join(records)


def pcapng_block(kind: int, body: bytes, order: str = "<") -> bytes:
    body += bytes(-len(body) % 4)
    length = struct.pack(order + "I", len(body) + 12)
    return struct.pack(order + "I", kind) + length + body + length


def pcapng(packets: Frames, order: str = "<", time: int = START, secrets: bytes = b"") -> bytes:
    """With two interfaces. The packets are on the second, whose clock counts nanoseconds."""
    blocks = [
        (0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1)),
        (1, struct.pack(order + "HHI", LinkType.RAW, 0, 0)),
        (1, struct.pack(order + "HHIHHB3x", LinkType.ETHERNET, 0, 0, 9, 1, 9)),
        (10, struct.pack(order + "II", 0x544C534B, len(secrets)) + secrets),
    ]
    for frame in map(bytes, packets):
        blocks.append((6, struct.pack(order + "5I", 1, *divmod(time * 1000, 2**32), len(frame), len(frame)) + frame))
    return b"".join(pcapng_block(kind, body, order) for kind, body in blocks)
