"""A batch that an earlier version spooled gives the pages that it was made from.

When the format changes, add a file: `python -m tests.stored.test_batches tests/stored/batch-N.bin`.
"""

import sys
from array import array
from pathlib import Path

import pytest

from repository.model import Batch, Page, SpanKind
from repository.segment.segment import Segment
from repository.wire.batch import decode_batch, encode_batch

TEXT = "Zoë's café\nMcDonald and iPhone, GDAŃSK; Привет — Straße.\nThe cafe: the Cafe, (the CAFE) and the café!"
PAGES = [
    Page(
        f"https://example.org/{name}",
        5,
        f"{TEXT}\n{name} * {name}".encode(),
        array("I", [SpanKind.ANCHOR, 13, 21, 0]),
        array("Q", [1 << 40]),
        description="Where to eat",
        fragments=[(13, "brands"), (40, "places")],
    )
    for name in ("one", "two")
]
KEPT = array("Q", [1 << 63, 7])


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("batch-*.bin")), ids=lambda path: path.name)
def test_pages_and_trims(path):
    batch = decode_batch(path.read_bytes())
    assert [Segment(batch.segment).page(number) for number in range(2)] == PAGES
    assert batch.trims == {9: (4, KEPT)}


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(encode_batch(Batch(bytes(16), 1, "campus", "public", 6, PAGES, trims={9: (4, KEPT)})))
