from array import array
from bisect import bisect_right

import msgpack
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from repository.codec.bits import BitReader, BitWriter
from repository.codec.columns import pack
from repository.codec.errors import FormatError
from repository.codec.file import SectionFile, SectionWriter
from repository.segment.building import pack_fragments
from repository.segment.fragments import copy_fragment, read_fragments
from repository.segment.table import Blobs


def stored(data):
    pieces = []
    out = SectionWriter(pieces.append, b"TEST", 1)
    out.add("fragments", data)
    out.add("fragments.starts", pack(array("Q", [0, len(data)])))
    out.finish({})
    return Blobs(SectionFile(b"".join(pieces), "test", b"TEST", 1), "fragments", 1)


def fragment_at(blobs, page, offset):
    copy_fragment(BitReader("test"), blobs, page, offset, out := BitWriter())
    return out.take().decode()


@given(st.dictionaries(st.integers(0, 2**32 - 1), st.text(max_size=40), max_size=20))
@example({number * 37: "é" * (number % 200) for number in range(2000)})
def test_each_offset_has_the_last_fragment_that_starts_by_then(fragments):
    offsets = sorted(fragments)
    blobs = stored(pack_fragments(sorted(fragments.items())))
    assert read_fragments(blobs, 0) == sorted(fragments.items())
    for offset in {0, *offsets, *(max(0, each - 1) for each in offsets)}:
        at = bisect_right(offsets, offset)
        assert fragment_at(blobs, 0, offset) == (fragments[offsets[at - 1]] if at else "")


@pytest.mark.parametrize(
    "data",
    [
        *map(msgpack.packb, [7, [[1, 2], ["a"]], [["a"], ["a"]], [[-1], ["a"]], [[1], [1]], [[2**40], ["a"]]]),
        msgpack.packb([[1], ["abc"]])[:-1],
        b"\x92\xdd\xff\xff\xff\xff",
    ],
)
def test_malformed_fragments_are_reported_as_damage(data):
    with pytest.raises(FormatError):
        fragment_at(stored(data), 0, 9)
    with pytest.raises(FormatError):
        read_fragments(stored(data), 0)
