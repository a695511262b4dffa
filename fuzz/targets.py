"""Each target must take any bytes without raising, other than to refuse them in the documented way."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from fuzz import formats, text, traffic, traffic_seeds


@dataclass(frozen=True)
class Target:
    run: Callable[[bytes], object]
    seeds: Callable[[], Iterable[bytes]]
    patches: Callable[[], AbstractContextManager[object]] = nullcontext
    """Turns off a check that a fuzzer could never pass, but a stranger could."""


TARGETS = {
    "captures": Target(traffic.read_capture, traffic_seeds.captures),
    "packets": Target(traffic.read_frames, traffic_seeds.frames),
    "http1": Target(traffic.read_script, traffic_seeds.http1),
    "http2": Target(traffic.read_script, traffic_seeds.http2),
    "tls": Target(traffic.read_script, traffic_seeds.tls, traffic.without_encryption),
    "html": Target(text.read_page, text.pages),
    "queries": Target(text.read_query, text.queries),
    "batches": Target(formats.read_batch, formats.batches),
    "segments": Target(formats.read_segment, formats.segments, formats.without_checksums),
    "pruning": Target(formats.search_edited, formats.edits, formats.without_checksums),
}
