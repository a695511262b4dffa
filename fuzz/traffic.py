"""Targets for the stages from capture files to exchanges."""

from array import array
from collections import Counter
from contextlib import AbstractContextManager, suppress
from enum import IntFlag
from tempfile import NamedTemporaryFile
from unittest.mock import patch

from gateway_indexer.sources.files.files import CaptureError, read_captures
from gateway_indexer.sources.files.formats import parser_for
from gateway_indexer.traffic.http.codings import CodingError, decode_body
from gateway_indexer.traffic.http.model import Exchange
from gateway_indexer.traffic.packets.frames import FrameBlock, LinkType
from gateway_indexer.traffic.reader import TrafficReader
from gateway_indexer.traffic.tls.keys import KeyStore
from rigs.craft import ACK, FIN, SECOND, START, Packet, Talk, block

SEPARATOR = b"\xf0\x0d"
LINK_TYPES = list(LinkType)


class Step(IntFlag):
    """The first byte of each piece of a script. The rest is a segment's payload."""

    FROM_CLIENT = 0x01
    LOST = 0x02
    LATE = 0x04
    CUT = 0x08
    CLOSES = 0x10
    PAUSES = 0x20
    WITHOUT_HANDSHAKE = 0x40
    WITHOUT_KEYS = 0x80


class _AnyKeys(KeyStore):
    present = True

    def find(self, label: bytes, client_random: bytes) -> bytes | None:
        return bytes(48) if self.present else None


def without_encryption() -> AbstractContextManager[object]:
    return patch(
        "gateway_indexer.traffic.tls.ciphers._Aead._decrypt", lambda self, nonce, sealed, _: bytes(sealed[:-16])
    )


def read_capture(data: bytes) -> list[Exchange]:
    if parser := parser_for(data[:4]):  # In a mapped file, the sanitiser would not see a read past the end.
        parser.parse(memoryview(data), 0)
    reader, exchanges = _reader(), []
    with NamedTemporaryFile(buffering=0) as file, suppress(CaptureError):
        file.write(data)
        for frames in read_captures([file.name], lambda _: None):
            exchanges += reader.feed(frames)
    return _checked(exchanges + reader.finish())


def read_frames(data: bytes) -> list[Exchange]:
    """Each frame follows a byte that picks its link type and lets time pass, and has a buffer of its own."""
    reader, exchanges, time = _reader(), [], START
    for piece in filter(None, data.split(SEPARATOR)):
        time += (piece[0] >> 4) ** 2 * SECOND
        exchanges += reader.feed(_alone(piece[1:], time, LINK_TYPES[piece[0] % 16 % len(LINK_TYPES)]))
    return _checked(exchanges + reader.finish())


def read_script(data: bytes) -> list[Exchange]:
    """One TCP connection, whose payloads and mishaps the data dictates."""
    talk, keys, time = Talk(), _AnyKeys(), START
    reader, exchanges = _reader(keys), []
    reader.feed(block([] if data and data[0] & Step.WITHOUT_HANDSHAKE else talk.handshake))
    late: list[Packet] = []
    for piece in filter(None, data.split(SEPARATOR)):
        step = piece[0]
        packet = talk.send(bool(step & Step.FROM_CLIENT), piece[1:], ACK | FIN if step & Step.CLOSES else ACK)
        keys.present = not step & Step.WITHOUT_KEYS
        keys.additions += 1
        time += 2 * SECOND if step & Step.PAUSES else 0
        if step & Step.LATE:
            late.append(packet)
        elif not step & Step.LOST:
            packets = packet.cut(1 + len(piece) // 12) if step & Step.CUT and not step & Step.CLOSES else [packet]
            exchanges += [exchange for one in packets + late for exchange in reader.feed(_alone(bytes(one), time))]
            late = []
    return _checked(exchanges + reader.finish())


def _alone(frame: bytes, time: int, link_type: int = LinkType.ETHERNET) -> FrameBlock:
    """A block whose memory ends exactly where the frame does."""
    memory = array("B", [0]) * len(frame)  # Unlike bytes, this has no spare byte at its end.
    memoryview(memory)[:] = frame
    return FrameBlock(memoryview(memory), block([frame], time, link_type).frames)


def _reader(keys: KeyStore | None = None) -> TrafficReader:
    return TrafficReader(lambda exchange: exchange.status != 404, Counter(), keys)


def _checked(exchanges: list[Exchange]) -> list[Exchange]:
    assert len(set(map(id, exchanges))) == len(exchanges)
    for exchange in exchanges:
        assert exchange.url.isascii() and exchange.url.isprintable()
        if exchange.body is not None:
            assert exchange.body_fault is None and len(exchange.body) == exchange.body_size
            with suppress(CodingError):
                decode_body(exchange.body, exchange.response_headers.get("content-encoding"))
    return exchanges
