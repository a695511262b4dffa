import gzip
import random
import zlib

import brotli
import pytest
import zstandard

from gateway_indexer.traffic.http.codings import MAX_DECODED_BYTES, CodingError, decode_body

PAGE = random.Random(1).randbytes(40_000).hex().encode()
ENCODERS = [
    ("gzip", gzip.compress),
    ("X-GZIP", gzip.compress),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ("br", lambda data: brotli.compress(data, quality=2)),
    ("zstd", zstandard.compress),
    ("gzip, zstd", lambda data: zstandard.compress(gzip.compress(data))),
]


def refusal(body, coding):
    with pytest.raises(CodingError) as caught:
        decode_body(body, coding)
    return caught.value.reason


@pytest.mark.parametrize(("coding", "encode"), ENCODERS)
class TestEachCoding:
    @pytest.mark.parametrize("page", [PAGE, b"", b"a" * 5_000_000], ids=["page", "empty", "long"])
    def test_round_trip(self, coding, encode, page):
        assert decode_body(encode(page), coding) == page

    @pytest.mark.parametrize("cut", [1, 100, -1])
    def test_truncated(self, coding, encode, cut):
        assert refusal(encode(PAGE)[:cut], coding) == "coding_truncated"

    def test_damaged(self, coding, encode):
        assert refusal(b"\xff" * 64 + encode(PAGE), coding) == "coding_damaged"

    def test_bomb(self, coding, encode):
        assert refusal(encode(bytes(MAX_DECODED_BYTES + 1)), coding) == "decoded_too_large"


@pytest.mark.parametrize(("coding", "encode"), [("gzip", gzip.compress), ("zstd", zstandard.compress)])
@pytest.mark.parametrize("more", [b"more", PAGE, PAGE[::-1], PAGE * 2, b""], ids=len)
def test_members_are_joined(coding, encode, more):
    assert decode_body(encode(PAGE) + encode(more), coding) == PAGE + more


@pytest.mark.parametrize("second", [PAGE, PAGE[::-1], b""])
def test_a_second_gzip_member_counts_whatever_its_size(second):
    assert decode_body(gzip.compress(PAGE) + gzip.compress(second), "gzip") == PAGE + second


def test_padding_after_gzip_is_ignored():
    assert decode_body(gzip.compress(PAGE) + b"\r\n", "gzip") == PAGE


@pytest.mark.parametrize("coding", ["", "identity"])
def test_no_coding(coding):
    assert decode_body(PAGE, coding) == PAGE


@pytest.mark.parametrize("coding", ["compress", "gzip," * 5])
def test_unknown_coding(coding):
    assert refusal(PAGE, coding) == "coding_unknown"
