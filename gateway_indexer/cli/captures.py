"""Reading captures with a progress bar, for `replay` and `inspect`."""

from __future__ import annotations

import os
import signal
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

from gateway_indexer.capture.files import read_captures
from gateway_indexer.cli.output import warn
from gateway_indexer.exchanges.model import Exchange
from gateway_indexer.exchanges.reader import TrafficReader
from gateway_indexer.tls.keys import KeyStore

MAX_WORKERS = 8
"""One process feeds them, and cannot keep more busy."""


def worker_count() -> int:
    return min(len(os.sched_getaffinity(0)), MAX_WORKERS)


class Captures:
    def __init__(self, files: Sequence[str], keylog: Path | None) -> None:
        """Reads the first block, so that a file that is missing or no capture fails before anything is written."""
        self.oddities: Counter[str] = Counter()
        self.is_interrupted = False
        self._sizes = [0 if name == "-" else Path(name).stat().st_size for name in files]
        self._keys: KeyStore | None = None
        if keylog:
            self._keys = KeyStore()
            self._keys.add(keylog.read_bytes() + b"\n")
        self._unreported_bytes = 0
        blocks = read_captures(files, warn, self._count)
        self._blocks = chain(list(islice(blocks, 1)), blocks)

    def exchanges(self, wants_body: Callable[[Exchange], bool], *, show_progress: bool) -> Iterator[list[Exchange]]:
        """A first Ctrl-C ends the capture where it is, as when `tcpdump` feeds it. A second one ends the program."""
        self.reader = TrafficReader(wants_body, self.oddities, self._keys)
        signal.signal(signal.SIGINT, self._interrupt)
        with _progress(sum(self._sizes) if all(self._sizes) else None, show_progress) as advance:
            for block in self._blocks:
                advance(self._unreported_bytes)
                self._unreported_bytes = 0
                yield self.reader.feed(block)
                if self.is_interrupted:
                    break
        if self.is_interrupted:
            warn("interrupted; finishing with the packets read so far")
        yield self.reader.finish()

    def _count(self, byte_count: int) -> None:
        self._unreported_bytes += byte_count

    def _interrupt(self, *_: object) -> None:
        self.is_interrupted = True
        signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def _progress(total: int | None, is_wanted: bool) -> Iterator[Callable[[int], object]]:
    if not (is_wanted and sys.stderr.isatty()):
        yield lambda count: None
        return
    from tqdm import tqdm

    with tqdm(total=total, desc="Reading", unit="B", unit_scale=True, leave=False) as bar:
        yield bar.update
