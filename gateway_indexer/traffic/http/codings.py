"""Undoes content codings. Every decoder counts its output and must reach its end mark."""

from collections.abc import Callable, Generator, Iterator
from typing import cast

import brotli
import deflate
import zstandard
from isal import isal_zlib

MAX_DECODED_BYTES = 32 << 20
MAX_CODINGS = 4

GZIP_MAGIC = b"\x1f\x8b"
_GZIP_SIZE_BYTES = 4
_GZIP, _ZLIB, _RAW_DEFLATE = 31, 15, -15
_ZSTD_WINDOW = 32 << 20
# A decoder gets its input in slices, small enough that none can expand to much more than the limit.
_GZIP_SLICE = 16 << 10
_ZSTD_SLICE = 256
_DAMAGE: tuple[type[Exception], ...] = (cast(type[Exception], isal_zlib.error), brotli.error, zstandard.ZstdError)


class CodingError(Exception):
    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def decode_body(body: bytes, content_encoding: str) -> bytes:
    """Undo the codings that a `Content-Encoding` value lists, last first."""
    names = [name.strip() for name in content_encoding.lower().split(",")]
    codings = [name for name in names if name not in ("", "identity", "none")]
    if len(codings) > MAX_CODINGS or any(name not in _DECODERS for name in codings):
        raise CodingError("coding_unknown")
    try:
        for name in reversed(codings):
            body = _join(_DECODERS[name](body)) if body else body
    except _DAMAGE:
        raise CodingError("coding_damaged") from None
    return body


def _join(pieces: Iterator[bytes]) -> bytes:
    kept, size = [], 0
    for piece in pieces:
        size += len(piece)
        if size > MAX_DECODED_BYTES:
            raise CodingError("decoded_too_large")
        if piece:
            kept.append(piece)
    return b"".join(kept)


def _member(
    decoder: "isal_zlib.Decompress | zstandard.ZstdDecompressionObj", body: bytes, start: int, step: int
) -> Generator[bytes, None, int]:
    """Decode the gzip member or zstd frame at `start`, and return where it ends."""
    while not decoder.eof:
        piece = body[start : start + step]
        if not piece:
            raise CodingError("coding_truncated")
        start += len(piece)
        yield decoder.decompress(piece)
    return start - len(decoder.unused_data)


def _lone_member(body: bytes) -> bytes | None:
    """Nearly every gzip body is one whole member, and libdeflate decodes that in under half the time of a stream."""
    size_field = body[-_GZIP_SIZE_BYTES:]
    size = int.from_bytes(size_field, "little")
    # It stops after the first member. If that has this size, it ends with this field, and no other member follows.
    if not 0 < size <= MAX_DECODED_BYTES or size_field + GZIP_MAGIC in body:
        return None
    try:
        decoded = deflate.gzip_decompress(body, size)
    except (deflate.DeflateError, ValueError):
        return None
    return bytes(decoded) if len(decoded) == size else None


def _gzip(body: bytes) -> Iterator[bytes]:
    if decoded := _lone_member(body):
        yield decoded
        return
    end = yield from _member(isal_zlib.decompressobj(_GZIP), body, 0, _GZIP_SLICE)
    while body.startswith(GZIP_MAGIC, end):  # Anything else after a member is padding, which browsers ignore.
        end = yield from _member(isal_zlib.decompressobj(_GZIP), body, end, _GZIP_SLICE)


def _deflate(body: bytes) -> Iterator[bytes]:
    # The standard asks for a zlib wrapper, but many servers leave it out.
    wrapped = body[0] & 0x0F == isal_zlib.DEFLATED and int.from_bytes(body[:2]) % 31 == 0
    yield from _member(isal_zlib.decompressobj(_ZLIB if wrapped else _RAW_DEFLATE), body, 0, _GZIP_SLICE)


def _zstd(body: bytes) -> Iterator[bytes]:
    context = zstandard.ZstdDecompressor(max_window_size=_ZSTD_WINDOW)
    end = 0
    while end < len(body):
        end = yield from _member(context.decompressobj(), body, end, _ZSTD_SLICE)


def _brotli(body: bytes) -> Iterator[bytes]:
    decoder = brotli.Decompressor()
    while not decoder.is_finished():
        piece = decoder.process(body, output_buffer_limit=1 << 20)
        if not piece and not decoder.is_finished():
            raise CodingError("coding_truncated")
        body = b""
        yield piece


_DECODERS: dict[str, Callable[[bytes], Iterator[bytes]]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
