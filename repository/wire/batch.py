"""A batch as it crosses the wire: magic (3 bytes), version (1), and one zstd frame with a checksum.

The frame holds the header's size (4 bytes), the header in MessagePack, the streams, and eight zero bytes.
"""

from __future__ import annotations

import struct
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, pairwise
from operator import sub
from typing import Annotated, TypeVar

import msgspec
import zstandard

from repository.codec.errors import FormatError, check_version, damaged
from repository.model import (
    MAX_BATCH_PAGES,
    MAX_BATCH_TEXT_BYTES,
    MAX_DESCRIPTION_CHARACTERS,
    MAX_FRAGMENT_CHARACTERS,
    MAX_FRAGMENTS,
    MAX_TEXT_BYTES,
    Audience,
    Batch,
    Page,
    page_key,
)
from repository.segment.builder import SegmentBuilder, index_texts
from repository.segment.building import Label, PageRow, Time, write_segment
from repository.segment.outline import encode_outlines
from repository.text.urls import readable_path
from repository.wire.batch_decoder import STREAMS, BatchDecoder
from repository.wire.batch_encoder import encode_texts
from repository.wire.value_count import count_values

MAGIC = b"GIB"
VERSION = 3
MAX_UNPACKED_BYTES = 56 << 20
MAX_HEADER_BYTES = 32 << 20
MAX_HEADER_VALUES = 1 << 22
"""Each becomes an object, so this is what bounds a decoded header."""
MAX_BATCH_WORDS = 20_000_000
"""More than the texts and URLs can hold. Words that repeat take no room on the wire, but do in the decoder."""
MAX_TRAFFIC_TOTALS = 1 << 16
MAX_BATCH_FRAGMENT_BYTES = 4 << 20

_NAME = "the batch"
_LEVEL = 9  # For the terms, spellings and URLs. It saves 3% of a batch over level 1, for a tenth more time.
_SPARE = bytes(8)
_HEADER_SIZE = struct.Struct("<I")
_Amount = Annotated[int, msgspec.Meta(ge=0, lt=1 << 62)]
_Gap = Annotated[int, msgspec.Meta(ge=-MAX_TEXT_BYTES, le=MAX_TEXT_BYTES)]
_Key = Annotated[bytes, msgspec.Meta(min_length=8, max_length=8)]
_Item = TypeVar("_Item")
_ByPage = Annotated[list[_Item], msgspec.Meta(max_length=MAX_BATCH_PAGES)]
_ByFragment = Annotated[list[_Item], msgspec.Meta(max_length=MAX_FRAGMENTS)]


class _Trim(msgspec.Struct, array_like=True, forbid_unknown_fields=True):
    key: _Key
    time: Time
    hashes: bytes
    is_template: bool
    # Version 2 ends here.
    is_short: bool = False
    """Whether it has only the hashes' top halves. That will do for template, which is harmless if a block stays."""

    @classmethod
    def of(cls, key: int, time: int, hashes: array[int], is_template: bool) -> _Trim:
        packed = array("I", hashes.tobytes())[1::2] if is_template else hashes
        return cls(key.to_bytes(8), time, packed.tobytes(), is_template, is_short=is_template)

    @property
    def kept(self) -> array[int]:
        return array("I" if self.is_short else "Q", self.hashes)


class _Header(msgspec.Struct, array_like=True, forbid_unknown_fields=True):
    gateway: Annotated[bytes, msgspec.Meta(min_length=16, max_length=16)]
    sequence: Annotated[int, msgspec.Meta(ge=1, lt=1 << 62)]
    network: Label
    audience: Audience
    time: Time
    pages: _ByPage[PageRow]
    postings: _Amount
    stream_sizes: Annotated[list[_Amount], msgspec.Meta(max_length=max(STREAMS.values()))]
    traffic: Annotated[dict[str, _Amount], msgspec.Meta(max_length=MAX_TRAFFIC_TOTALS)]
    removal_times: list[Time]
    visit_counts: list[Annotated[int, msgspec.Meta(ge=1, lt=1 << 62)]]
    broken: list[bool]
    keys: bytes
    """Of the removals, the visits and the broken links, eight bytes each."""
    # Version 1 ends here.
    trims: list[_Trim] = []
    edits: list[tuple[_Key, Annotated[int, msgspec.Meta(ge=1, lt=1 << 62)]]] = []
    # Version 2 ends here. It had the fragments in the rows, where they compress less well.
    fragment_gaps: _ByPage[_ByFragment[_Gap]] = []
    fragment_names: _ByPage[_ByFragment[Annotated[str, msgspec.Meta(max_length=MAX_FRAGMENT_CHARACTERS)]]] = []


@dataclass(frozen=True, slots=True)
class ReceivedBatch:
    """A `Batch` whose pages have become a segment."""

    gateway: bytes
    sequence: int
    network: str
    audience: Audience
    time: int
    removals: dict[int, int]
    visits: dict[int, int]
    broken: dict[int, bool]
    traffic: dict[str, int]
    trims: dict[int, tuple[int, array[int]]]
    """Hashes of four bytes are the top halves."""
    template_trims: set[int]
    edits: dict[int, int]
    segment: bytes
    """A whole segment file with the pages in the batch's order, or nothing if there are none."""


def encode_batch(batch: Batch) -> bytes:
    """Raises Error for a batch that is past the limits, rather than send what a repository would refuse."""
    paths = _paths(batch.pages)
    header = _header_of(batch, paths)
    streams: list[bytes] = []
    if batch.pages:
        words, header.postings, streams = encode_texts([page.text for page in batch.pages], paths, VERSION)
        for row, count in zip(header.pages, words, strict=True):
            row.words = count
        if any(page.fragments for page in batch.pages):
            for fragments in _fragments_within_limits(batch.pages):
                offsets, names = zip(*fragments, strict=True) if fragments else ((), ())
                header.fragment_gaps.append([*map(sub, offsets, (0, *offsets))])
                header.fragment_names.append([*names])
        streams += encode_outlines(batch.pages)
        header.stream_sizes = [len(stream) for stream in streams]
    packed = msgspec.msgpack.encode(header)
    return MAGIC + bytes([VERSION]) + _compress([_HEADER_SIZE.pack(len(packed)) + packed, *streams, _SPARE])


def receive_batch(batch: Batch, arrival: int | None = None) -> ReceivedBatch:
    """What `decode_batch` would make of the encoded batch."""
    with _refusing_other_encodings():
        for page in batch.pages:
            page.text.decode()
    paths = _paths(batch.pages)
    header = _header_of(batch, paths)
    for row, fragments in zip(header.pages, _fragments_within_limits(batch.pages), strict=True):
        row.fragments = fragments
    built = (index_texts(batch.pages, paths), [page.text for page in batch.pages]) if batch.pages else None
    return _received(header, built, arrival)


def decode_batch(data: bytes, arrival: int | None = None) -> ReceivedBatch:
    """Trusts no byte: raises FormatError unless the whole batch is sound. No time comes out later than `arrival`."""
    if len(data) < 4 or not data.startswith(MAGIC):
        raise damaged(_NAME, "it does not start as a batch does")
    check_version(_NAME, data[3], VERSION)
    content = memoryview(_decompress(memoryview(data)[4:]))[: -len(_SPARE)]
    header_end = _HEADER_SIZE.size + int.from_bytes(content[: _HEADER_SIZE.size], "little")
    header = _parse_header(content[_HEADER_SIZE.size : header_end])
    _move_fragments_to_rows(header)
    bounds = list(accumulate(header.stream_sizes, initial=header_end))
    if bounds[-1] != len(content) or len(header.stream_sizes) != (STREAMS[data[3]] if header.pages else 0):
        raise damaged(_NAME, "its streams are not as its header says")
    streams = [content[start:end] for start, end in pairwise(bounds)]
    sizes = [(row.text_size, row.text_size + row.path_size, row.words) for row in header.pages]
    with _refusing_other_encodings():
        built = BatchDecoder(_NAME, data[3], streams, sizes, header.postings).run() if streams else None
    return _received(header, built, arrival)


@contextmanager
def _refusing_other_encodings() -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise damaged(_NAME, "its text is not UTF-8") from None


def _received(header: _Header, built: tuple[SegmentBuilder, list[bytes]] | None, arrival: int | None) -> ReceivedBatch:
    if arrival is not None:
        _clamp_times(header, arrival)
    keys = iter(array("Q", header.keys))
    return ReceivedBatch(
        gateway=header.gateway,
        sequence=header.sequence,
        network=header.network,
        audience=header.audience,
        time=header.time,
        removals={next(keys): time for time in header.removal_times},
        visits={next(keys): count for count in header.visit_counts},
        broken={next(keys): is_broken for is_broken in header.broken},
        traffic=header.traffic,
        trims={int.from_bytes(trim.key): (trim.time, trim.kept) for trim in header.trims},
        template_trims={int.from_bytes(trim.key) for trim in header.trims if trim.is_template},
        edits={int.from_bytes(key): count for key, count in header.edits},
        segment=write_segment(header.pages, *built, header.network, header.time) if built else b"",
    )


def _header_of(batch: Batch, paths: list[bytes]) -> _Header:
    """Checked as a repository would check it. It lacks the fragments, and what only the streams can tell."""
    header = _Header(
        gateway=batch.gateway,
        sequence=batch.sequence,
        network=batch.network,
        audience=batch.audience,
        time=batch.time,
        pages=_rows(batch.pages, paths, batch.time),
        postings=0,
        stream_sizes=[],
        traffic=batch.traffic,
        removal_times=list(batch.removals.values()),
        visit_counts=list(batch.visits.values()),
        broken=list(batch.broken.values()),
        keys=array("Q", [*batch.removals, *batch.visits, *batch.broken]).tobytes(),
        edits=[(key.to_bytes(8), count) for key, count in batch.edits.items()],
        trims=[_Trim.of(key, time, hashes, key in batch.template_trims) for key, (time, hashes) in batch.trims.items()],
    )
    return _parse_header(msgspec.msgpack.encode(header))


def _clamp_times(header: _Header, arrival: int) -> None:
    time = min(header.time, arrival)
    ahead = {page_key(row.url): header.time - row.age for row in header.pages if header.time - row.age >= arrival}
    for row in header.pages:
        row.age = time - min(header.time - row.age, arrival)
    # A removal or a trim wins a tie, so one that came before its page must stay before it.
    removals = zip(array("Q", header.keys), header.removal_times, strict=False)
    header.removal_times = [min(at, arrival - (ahead.get(key, 0) > at)) for key, at in removals]
    for trim in header.trims:
        trim.time = min(trim.time, arrival - (ahead.get(int.from_bytes(trim.key), 0) > trim.time))
    header.time = time


def _paths(pages: list[Page]) -> list[bytes]:
    """The words of each page's URL, which are indexed after its text."""
    return [f"\n{readable_path(''.join(page.url.split('/', 3)[3:]))}".encode() for page in pages]


def _rows(pages: list[Page], paths: list[bytes], time: int) -> list[PageRow]:
    return [
        PageRow(
            url=page.url,
            age=time - page.seen_at,
            modified_at=max(0, page.modified_at),
            canonical=page.canonical,
            media_type=page.media_type,
            language=page.language,
            tags=page.tags,
            text_size=len(page.text),
            path_size=len(path),
            words=0,
            description=page.description[:MAX_DESCRIPTION_CHARACTERS],
        )
        for page, path in zip(pages, paths, strict=True)
    ]


def _fragments_within_limits(pages: list[Page]) -> Iterator[tuple[tuple[int, str], ...]]:
    """A hit can do without its fragment, so those past a limit are left out and the page is kept."""
    room = MAX_BATCH_FRAGMENT_BYTES
    for page in pages:
        kept = [
            (at, name if len(name) <= MAX_FRAGMENT_CHARACTERS else "")
            for at, name in page.fragments
            if 0 <= at <= MAX_TEXT_BYTES
        ]
        if len(kept) > MAX_FRAGMENTS:
            kept[MAX_FRAGMENTS - 1 :] = [(kept[MAX_FRAGMENTS - 1][0], "")]
        if kept:
            room -= len(msgspec.msgpack.encode(kept))
        yield tuple(kept) if room >= 0 else ()


def _move_fragments_to_rows(header: _Header) -> None:
    if not header.fragment_gaps:
        return
    try:
        for row, gaps, names in zip(header.pages, header.fragment_gaps, header.fragment_names, strict=True):
            row.fragments = tuple(zip(offsets := [*accumulate(gaps)], names, strict=True))
            if gaps and not 0 <= min(offsets) <= max(offsets) <= MAX_TEXT_BYTES:
                raise ValueError
    except ValueError:
        raise damaged(_NAME, "its fragments do not fit its pages") from None


def _parse_header(data: bytes | memoryview) -> _Header:
    _check_size("header", len(data), MAX_HEADER_BYTES)
    _check_size("header", count_values(data), MAX_HEADER_VALUES, "values")
    try:
        header = msgspec.msgpack.decode(data, type=_Header)
    except (msgspec.MsgspecError, UnicodeDecodeError) as error:
        raise damaged(_NAME, f"its header is malformed ({ascii(str(error))[1:-1][:200]})") from None
    if len(header.keys) != 8 * (len(header.removal_times) + len(header.visit_counts) + len(header.broken)):
        raise damaged(_NAME, "it has too many keys or too few")
    if any(len(trim.hashes) % (4 if trim.is_short else 8) for trim in header.trims):
        raise damaged(_NAME, "a trim has a part of a hash")
    _check_size("text", sum(row.text_size for row in header.pages), MAX_BATCH_TEXT_BYTES)
    if sum(row.words for row in header.pages) > MAX_BATCH_WORDS or not all(
        row.words <= row.text_size + row.path_size and 0 <= header.time - row.age < 1 << 62 for row in header.pages
    ):
        raise damaged(_NAME, "a page's size or time is impossible")
    return header


def _compress(parts: list[bytes]) -> bytes:
    size = sum(map(len, parts))
    _check_size("content", size, MAX_UNPACKED_BYTES)
    stream = zstandard.ZstdCompressor(level=_LEVEL, write_checksum=True).compressobj(size)
    # Each part ends a zstd block, and so gets a Huffman table of its own.
    blocks = [stream.compress(part) + stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK) for part in parts]
    return b"".join([*blocks, stream.flush()])


def _decompress(frame: memoryview) -> bytes:
    """The frame must declare its size. zstd then allocates no more, and insists on that size and on the end mark."""
    try:
        size = zstandard.frame_content_size(frame)
        if size <= len(_SPARE):
            raise zstandard.ZstdError("it declares no content")
        _check_size("content", size, MAX_UNPACKED_BYTES)
        return zstandard.ZstdDecompressor().decompress(frame, allow_extra_data=False)
    except zstandard.ZstdError as error:
        raise damaged(_NAME, f"it cannot be decompressed ({error})") from None


def _check_size(part: str, size: int, limit: int, unit: str = "bytes") -> None:
    if size > limit:
        raise FormatError(f"the batch's {part} has {size:,} {unit}, and the limit is {limit:,}")
