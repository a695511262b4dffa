import msgpack
import pytest
import zstandard
from hypothesis import example, given
from hypothesis import strategies as st

from repository.codec.errors import FormatError
from repository.wire.batch import MAGIC, MAX_HEADER_VALUES, VERSION, decode_batch
from repository.wire.value_count import count_values

scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text() | st.binary()
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner))
SIZES = (1, 2, 3, 4, 8, 16, 32, 1 << 8, 1 << 16)


def counted(value):
    if isinstance(value, dict):
        return 1 + len(value) + sum(map(counted, value.values()))
    return 1 + sum(map(counted, value)) if isinstance(value, list) else 1


@given(values, st.booleans())
@example([[b"\x9f" * n, "ß" * n, msgpack.ExtType(0x7F, b"\x9f" * n), [159] * n] for n in SIZES], False)
@example([dict.fromkeys(map(str, range(n)), -100) for n in SIZES], False)
def test_every_value_counts_once(value, has_short_floats):
    is_short = has_short_floats and isinstance(value, float) and abs(value) < 1e38
    assert count_values(msgpack.packb([value, [0]], use_single_float=is_short)) == counted(value) + 3


@given(st.binary())
def test_any_bytes_have_a_count(data):
    assert count_values(data) > 0


@pytest.mark.parametrize(
    "header", [msgpack.packb([[0] * 2048] * (MAX_HEADER_VALUES // 2048)), b"\xdd\xff\xff\xff\xff"], ids=len
)
def test_a_header_with_too_many_values_is_refused_before_it_is_decoded(header):
    content = len(header).to_bytes(4, "little") + header + bytes(8)
    with pytest.raises(FormatError, match="values, and the limit is"):
        decode_batch(MAGIC + bytes([VERSION]) + zstandard.compress(content))
