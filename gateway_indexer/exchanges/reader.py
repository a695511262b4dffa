"""The way from frames to exchanges, as one stage."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from gateway_indexer.capture.model import FRAME_FIELDS, FrameBlock
from gateway_indexer.exchanges.detection import Detector
from gateway_indexer.exchanges.model import Exchange
from gateway_indexer.exchanges.session import Outlet, Session
from gateway_indexer.packets.decoder import Decoder
from gateway_indexer.streams.table import ConnectionTable
from gateway_indexer.tls.keys import KeyStore


@dataclass(frozen=True, slots=True)
class Totals:
    packets: int
    latest_time: int
    http_bytes: int
    """Payload that was readable HTTP, in the clear or decrypted."""
    encrypted_bytes: int
    """TLS that we could not read, and QUIC."""
    other_bytes: int
    connections: int
    """Open now."""


class TrafficReader:
    """Each exchange comes out once, when its body has ended or failed.

    `wants_body` sees an exchange when the head of an answer with a body has been paired. It must have no side effects:
    a pairing made after a loss can still be withdrawn. Oddities and refusals are added to `counters`.
    """

    def __init__(
        self, wants_body: Callable[[Exchange], bool], counters: Counter[str], keys: KeyStore | None = None
    ) -> None:
        outlet = self._outlet = Outlet(wants_body, counters, keys or KeyStore())
        self._table = ConnectionTable(lambda *parties: Detector(Session(outlet, *parties)), counters)
        self._decoder = Decoder(self._table, counters)
        self._packets = 0

    def feed(self, block: FrameBlock) -> list[Exchange]:
        if block.secrets:
            self._outlet.keys.add(block.secrets)
        self._packets += len(block.frames) // FRAME_FIELDS
        self._decoder.decode(block)
        return self._collect()

    def advance(self, now: int) -> list[Exchange]:
        """Let time pass, in microseconds since 1970, while no packets come."""
        self._table.advance(now)
        return self._collect()

    def finish(self) -> list[Exchange]:
        self._table.finish()
        return self._collect()

    @property
    def totals(self) -> Totals:
        outlet, decoder = self._outlet, self._decoder
        return Totals(
            packets=self._packets,
            latest_time=decoder.latest_time,
            http_bytes=outlet.http_bytes,
            encrypted_bytes=outlet.encrypted_bytes + decoder.encrypted_bytes,
            other_bytes=outlet.other_bytes + decoder.other_bytes,
            connections=self._table.count_open(),
        )

    def _collect(self) -> list[Exchange]:
        for pairing in self._outlet.awaiting_block_end:
            pairing.release()
        self._outlet.awaiting_block_end.clear()
        exchanges, self._outlet.exchanges = self._outlet.exchanges, []
        return exchanges
