"""Reading captures with a progress bar, for `replay` and `inspect`."""

from __future__ import annotations

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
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
        """Fails here, before anything is written, if a file is missing."""
        self._files = files
        self._sizes = [0 if name == "-" else Path(name).stat().st_size for name in files]
        self._keys: KeyStore | None = None
        if keylog:
            self._keys = KeyStore()
            self._keys.add(keylog.read_bytes() + b"\n")
        self.oddities: Counter[str] = Counter()

    def exchanges(self, wants_body: Callable[[Exchange], bool], *, show_progress: bool) -> Iterator[list[Exchange]]:
        self.reader = TrafficReader(wants_body, self.oddities, self._keys)
        with _progress(sum(self._sizes) if all(self._sizes) else None, show_progress) as advance:
            for block in read_captures(self._files, warn, advance):
                yield self.reader.feed(block)
        yield self.reader.finish()


@contextmanager
def _progress(total: int | None, is_wanted: bool) -> Iterator[Callable[[int], object]]:
    if not (is_wanted and sys.stderr.isatty()):
        yield lambda count: None
        return
    from tqdm import tqdm

    with tqdm(total=total, desc="Reading", unit="B", unit_scale=True, leave=False) as bar:
        yield bar.update
