"""Reads the records of a WARC file, plain, compressed or in a WACZ, in bounded memory."""

import io
import logging
import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple, cast

import zstandard

from gateway_indexer.sources.files.compression import ZSTD_MAGIC, GzipReader
from gateway_indexer.traffic.http.codings import GZIP_MAGIC, MAX_DECODED_BYTES
from gateway_indexer.traffic.http.fields import Fields, trimmed_fields

if TYPE_CHECKING:
    from warcio.recordloader import ArcWarcRecord
    from warcio.statusandheaders import StatusAndHeaders

MAX_HEAD_BYTES = 256 << 10
MAX_DICTIONARY_BYTES = 16 << 20
MAX_BLOCK_BYTES = MAX_DECODED_BYTES + (2 << 20)
"""A body of the largest size that is read from packets, with its head and the lines between its chunks."""

_MAGIC = b"WARC/"
_ZIP_MAGIC = b"PK\x03\x04"
_WACZ_MEMBER = re.compile(r"archive/.*\.warc(\.gz|\.zst)?|[^/]*\.wacz")
_MAX_WACZ_DEPTH = 2
"""Browsertrix packs the files of a large crawl in one more."""
_SKIPPABLE_FRAME = re.compile(rb"[\x50-\x5f]\x2a\x4d\x18")
_DICTIONARY_FRAME = b"\x5d\x2a\x4d\x18"
_FRAME_HEAD = struct.Struct("<4sI")
# zipfile raises RuntimeError for a member that is encrypted, or packed by a method that it lacks.
_COMPRESSION_FAULTS = (EOFError, zlib.error, zstandard.ZstdError, zipfile.BadZipFile, struct.error, RuntimeError)
# warcio would print an odd URL, which may be private, in a warning.
logging.getLogger("warcio").addHandler(logging.NullHandler())


class WarcError(Exception):
    pass


class WarcRecord(NamedTuple):
    fields: Fields
    uri: str
    block: bytes
    """Its first MAX_BLOCK_BYTES."""
    size: int


class BoundedLineReader:
    """A stream whose lines cannot add up to more than a head may be. warcio itself reads lines of any length."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._room = stream, MAX_HEAD_BYTES
        self.read = stream.read

    def readline(self) -> bytes:
        line = self._stream.readline(self._room + 1)
        self._room -= len(line)
        if self._room < 0:
            raise WarcError("a head is too long")
        return line


def is_archive(path: Path) -> bool:
    """Looking into a pipe would use up its first bytes, so only a file can be one."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        try:
            return any(stream.read(len(_MAGIC)) == _MAGIC for stream in _streams(file))
        except (WarcError, *_COMPRESSION_FAULTS):
            return False


def read_records(path: Path, warn: Callable[[str], None], progress: Callable[[int], object]) -> Iterator[WarcRecord]:
    """A file that is cut short or damaged gives all that comes before the fault, and a warning."""
    with path.open("rb") as file:
        reported = 0
        try:
            for stream in _streams(file):
                while record := _next_record(stream):
                    progress(max(file.tell() - reported, 0))
                    reported = max(file.tell(), reported)
                    yield record
        except (WarcError, *_COMPRESSION_FAULTS) as fault:
            cause = fault if isinstance(fault, WarcError) else "it is cut short, or does not decompress"
            warn(f"{path}: the archive is damaged ({cause}); read everything before the damage")


def _streams(file: io.BufferedReader, depth: int = 0) -> Iterator[IO[bytes]]:
    """Each WARC that the file holds, decompressed."""
    if depth == _MAX_WACZ_DEPTH or not file.peek(4).startswith(_ZIP_MAGIC):
        yield _decompressed(file)
        return
    with zipfile.ZipFile(file) as package:
        for name in filter(_WACZ_MEMBER.fullmatch, package.namelist()):
            with package.open(name) as member:
                yield from _streams(io.BufferedReader(cast(io.RawIOBase, member)), depth + 1)


def _decompressed(file: io.BufferedReader) -> IO[bytes]:
    """warcio's own decompression needs one gzip member for each record, and hides damage."""
    if file.peek(2).startswith(GZIP_MAGIC):
        return io.BufferedReader(GzipReader(file), 64 << 10)
    if file.peek(4).startswith(ZSTD_MAGIC) or _SKIPPABLE_FRAME.match(file.peek(4)):
        decompressor = zstandard.ZstdDecompressor(_dictionary(file))
        reader = decompressor.stream_reader(file, read_across_frames=True, closefd=False)
        return io.BufferedReader(cast(io.RawIOBase, reader))
    return file


def _dictionary(file: io.BufferedReader) -> zstandard.ZstdCompressionDict | None:
    """A WARC in zstd may begin with its dictionary, which may itself be compressed."""
    if not file.peek(4).startswith(_DICTIONARY_FRAME):
        return None
    _, size = _FRAME_HEAD.unpack(file.read(_FRAME_HEAD.size))
    data = file.read(min(size, MAX_DICTIONARY_BYTES + 1))
    if data.startswith(ZSTD_MAGIC):
        data = zstandard.ZstdDecompressor().stream_reader(data).read(MAX_DICTIONARY_BYTES + 1)
    if max(size, len(data)) > MAX_DICTIONARY_BYTES:
        raise WarcError("its dictionary is too large")
    return zstandard.ZstdCompressionDict(data)


def _next_record(stream: IO[bytes]) -> WarcRecord | None:
    if (record := _parse_head(BoundedLineReader(stream))) is None:
        return None
    if record.length is None:
        raise WarcError("a record has no length")
    block = record.raw_stream.read(MAX_BLOCK_BYTES)
    while record.raw_stream.read(1 << 20):
        pass
    # With a wrong length, a block could end inside the next record, which may be a private page.
    if record.raw_stream.tell() != record.length or stream.readline(2).strip():
        raise WarcError("a record is not as long as it says")
    fields = fields_of(record.rec_headers)
    return WarcRecord(fields, fields.get("warc-target-uri").encode("latin-1").decode(), block, record.length)


def fields_of(head: "StatusAndHeaders") -> Fields:
    """warcio reads a line as UTF-8 where it can, and gives HTTP/2's `:path` and its like no name."""
    as_sent = ((name.encode().decode("latin-1"), value.encode().decode("latin-1")) for name, value in head.headers)
    return trimmed_fields(field for field in as_sent if field[0])


def _parse_head(lines: BoundedLineReader) -> "ArcWarcRecord | None":
    # Imported here, to keep the start-up of a replay without archives short.
    from warcio.exceptions import ArchiveLoadFailed
    from warcio.recordloader import ArcWarcRecordLoader

    while (line := lines.readline()).isspace():
        pass
    if not line:
        return None
    try:
        return ArcWarcRecordLoader().parse_record_stream(lines, line, known_format="warc", no_record_parse=True)
    except ArchiveLoadFailed:
        raise WarcError("a record does not begin as one should") from None
