from array import array
from itertools import pairwise
from random import Random

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from repository.codec.columns import pack
from repository.codec.errors import FormatError
from repository.codec.file import SectionFile, SectionWriter
from repository.codec.records import BLOCK_BYTES, Records

STREAM = Random(1).randbytes(5 * BLOCK_BYTES + 7)
BOUNDS = [*range(0, len(STREAM), BLOCK_BYTES), len(STREAM)]
FRAMES = [zstandard.compress(STREAM[start:end]) for start, end in pairwise(BOUNDS)]
offsets = st.integers(0, len(STREAM)) | st.sampled_from(BOUNDS)


def stored(frames):
    pieces = []
    out = SectionWriter(pieces.append, b"TEST", 1)
    out.add("texts", b"".join(frames))
    out.add("texts.starts", pack(array("Q", [0, len(STREAM)])))
    out.add("texts.block_starts", pack(array("Q", BOUNDS)))
    out.add("texts.frames", pack(array("Q", [sum(map(len, frames[:count])) for count in range(len(frames) + 1)])))
    out.finish({})
    return Records(SectionFile(b"".join(pieces), "test", b"TEST", 1), "texts", 1)


@given(st.lists(st.tuples(offsets, offsets).map(sorted), max_size=8))
def test_a_range_is_the_same_whatever_was_read_before(ranges):
    records = stored(FRAMES)
    assert [records.read(start, end) for start, end in ranges] == [STREAM[start:end] for start, end in ranges]


@pytest.mark.parametrize("frame", [b"", FRAMES[2][:-9], FRAMES[-1], zstandard.compress(b"")])
def test_a_wrong_frame_among_many_is_damage(frame):
    with pytest.raises(FormatError):
        stored([*FRAMES[:2], frame, *FRAMES[3:]]).record(0)
