"""Reading captures and WARC files with a progress bar, for `replay` and `inspect`."""

from __future__ import annotations

import mmap
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from ipaddress import ip_address
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gateway_indexer import heap
from gateway_indexer.cli.forked import forked
from gateway_indexer.cli.interruption import Interruption
from gateway_indexer.cli.output import warn
from gateway_indexer.config.addresses import Addresses
from gateway_indexer.sources.archives.records import is_archive, read_records
from gateway_indexer.sources.files.files import read_captures
from gateway_indexer.traffic.http.model import Exchange
from gateway_indexer.traffic.http.packing import Packed, pack, unpack
from gateway_indexer.traffic.reader import Totals, TrafficReader
from gateway_indexer.traffic.tls.keys import KeyStore
from repository.errors import Error
from repository.runtime.wording import counted

if TYPE_CHECKING:
    from gateway_indexer.config.schema import Config

CONNECTION_BYTES = 4096
"""Enough for a browser's request. A capture is read only once, so memory matters less here than in a daemon."""
LEAST_BYTES_FOR_A_CHILD = 256 << 20
"""A smaller capture is read so soon that a second process would only add work."""

Blocks = Iterator[list[Exchange]]


class _Step(NamedTuple):
    exchanges: list[Exchange]
    byte_count: int
    counts: tuple[Totals, Counter[str]] | None = None
    """The last step has the totals and the oddities."""

    def __reduce__(self) -> tuple[object, ...]:
        return _unpacked_step, (pack(self.exchanges), self.byte_count, self.counts)


def _unpacked_step(packed: Packed, byte_count: int, counts: tuple[Totals, Counter[str]] | None) -> _Step:
    return _Step(unpack(*packed), byte_count, counts)


class Captures:
    """Packet captures first, then WARC files. The order does not matter: the latest word on a page holds."""

    def __init__(self, files: Sequence[str], keylog: Path | None, config: Config | None, crawler: str | None) -> None:
        """Reads the first block, so that a file that is missing or no capture fails before anything is written."""
        self.oddities: Counter[str] = Counter()
        self.records = 0
        self.is_interrupted = False
        self._sizes = [0 if name == "-" else Path(name).stat().st_size for name in files]
        self._archives = [name for name in files if name != "-" and is_archive(Path(name))]
        self._crawler = _crawler_address(crawler, config) if self._archives else b""
        self._tunnels = Addresses(config.gateway.tunnels if config else ("0.0.0.0/0", "::/0"))
        self._keys: KeyStore | None = None
        if keylog:
            self._keys = KeyStore()
            self._keys.add(keylog.read_bytes() + b"\n")
        self._unreported_bytes = 0
        self._stop = mmap.mmap(-1, 1)  # A flag that a child process sees too.
        blocks = read_captures([name for name in files if name not in self._archives], warn, self._count)
        self._blocks = chain(list(islice(blocks, 1)), blocks)

    @property
    def extent(self) -> str:
        """What has been read."""
        packets, records = counted(self.totals.packets, "packet"), counted(self.records, "WARC record")
        return " and ".join([packets] * (len(self._archives) < len(self._sizes)) + [records] * bool(self._archives))

    @contextmanager
    def reading(self, wants_body: Callable[[Exchange], bool], *, show_progress: bool) -> Iterator[Blocks]:
        """Enter it before any thread starts, since large captures are read by a child process."""
        steps = self._steps(wants_body)
        is_large = sum(self._sizes) >= LEAST_BYTES_FOR_A_CHILD and all(self._sizes) and not self._archives
        has_room = len(os.sched_getaffinity(0)) > 1 and not heap.is_address_space_limited()
        with forked(steps) if is_large and has_room else nullcontext(steps) as steps:
            yield self._follow(steps, show_progress)

    def _follow(self, steps: Iterator[_Step], show_progress: bool) -> Blocks:
        """A first Ctrl-C ends the capture where it is, as when `tcpdump` feeds it. A second one ends the program."""
        interruption = Interruption()
        with _progress(sum(self._sizes) if all(self._sizes) else None, show_progress) as advance:
            for exchanges, byte_count, counts in steps:
                advance(byte_count)
                if counts:
                    self.totals, self.oddities = counts
                yield exchanges
                self._stop[0] = self.is_interrupted = interruption.has_come
        if self.is_interrupted:
            warn("interrupted; finishing with the packets read so far")
        if reached := [f"{name} ({count:,})" for name, count in self.oddities.items() if name.endswith("_limit")]:
            warn(f"traffic was dropped at these limits, so pages may be missing: {', '.join(reached)}")

    def _steps(self, wants_body: Callable[[Exchange], bool]) -> Iterator[_Step]:
        reader = TrafficReader(wants_body, self.oddities, self._keys, self._tunnels.__contains__, CONNECTION_BYTES)
        for exchanges in chain(map(reader.feed, self._blocks), self._crawled(wants_body)):
            byte_count, self._unreported_bytes = self._unreported_bytes, 0
            yield _Step(exchanges, byte_count)
            if self._stop[0]:
                break
        yield _Step(reader.finish(), 0, (reader.totals, self.oddities))

    def _crawled(self, wants_body: Callable[[Exchange], bool]) -> Iterator[list[Exchange]]:
        for name in self._archives:
            from gateway_indexer.sources.archives.crawl import Crawl

            records = read_records(Path(name), warn, self._count_record)
            yield from ([exchange] for exchange in Crawl(wants_body, self.oddities, self._crawler).exchanges(records))

    def _count(self, byte_count: int) -> None:
        self._unreported_bytes += byte_count

    def _count_record(self, byte_count: int) -> None:
        self.records += 1
        self._count(byte_count)


def _crawler_address(text: str | None, config: Config | None) -> bytes:
    if text is None and config and config.gateway.audience == "public":
        raise Error(
            "a WARC file does not say where its crawler stood, and servers may show insiders more:"
            " give --crawled-from with the address that the sites saw"
        )
    try:
        return ip_address(text).packed if text else b""
    except ValueError:
        raise Error(f"--crawled-from takes an IP address, not {text!r}") from None


@contextmanager
def _progress(total: int | None, is_wanted: bool) -> Iterator[Callable[[int], object]]:
    if not (is_wanted and sys.stderr.isatty()):
        yield lambda count: None
        return
    from tqdm import tqdm

    with tqdm(total=total, desc="Reading", unit="B", unit_scale=True, leave=False) as bar:
        yield bar.update
