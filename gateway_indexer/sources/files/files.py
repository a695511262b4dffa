"""Reads capture files in blocks, so that memory does not grow with the file."""

import io
import mmap
import os
import stat
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from gateway_indexer.sources.files.compression import ZSTD_MAGIC, GzipReader
from gateway_indexer.sources.files.formats import RecordParser, parser_for
from gateway_indexer.sources.files.mapping import FileChangedError, MappedCapture
from gateway_indexer.traffic.http.codings import GZIP_MAGIC
from gateway_indexer.traffic.packets.frames import FrameBlock, LinkType
from repository.errors import Error

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

BLOCK_BYTES = 1 << 20
WINDOW_BYTES = 4 << 20

_MAGIC_BYTES = 4

ReadInto = Callable[[memoryview], int]


class CaptureError(Error):
    pass


def _ignore(_: object) -> None:
    pass


def read_captures(
    paths: Sequence[str | Path], warn: Callable[[str], None], progress: Callable[[int], object] = _ignore
) -> Iterator[FrameBlock]:
    """The frames of several files as one capture. `-` is standard input.

    `progress` is told how many more bytes of file have been read. A file that is cut short or damaged gives all that
    comes before the fault, and a warning.
    """
    names = [str(path) for path in paths]
    if len(names) > 1 and not any(map(_is_stream, names)):
        # A shell lists the files of `tcpdump -C` as 1, 10, 2. This also finds a bad file before any is read.
        names.sort(key=_first_packet_time)
    for name in names:
        yield from _read_file(name, warn, progress)


def _is_stream(name: str) -> bool:
    return name == "-" or Path(name).is_fifo() or Path(name).is_char_device()


def _first_packet_time(name: str) -> int:
    return next((block.frames[3] for block in _read_file(name, _ignore, _ignore) if block.frames), 0)


def _read_file(name: str, warn: Callable[[str], None], progress: Callable[[int], object]) -> Iterator[FrameBlock]:
    label = "standard input" if name == "-" else name
    try:
        with io.FileIO(sys.stdin.fileno(), closefd=False) if name == "-" else io.FileIO(name) as file:
            yield from _blocks(file, label, warn, progress)
    except OSError as error:
        raise CaptureError(f"{label}: {error.strerror}") from None


class _PeekedFile(io.RawIOBase):
    """A file or a pipe whose first bytes are known in advance, and whose reading is reported."""

    def __init__(self, file: io.FileIO, progress: Callable[[int], object]) -> None:
        self._file = file
        self._progress = progress
        self.magic = self._unread = _read_magic(self._read_file)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        if not self._unread:
            return self._read_file(view)
        first, self._unread = self._unread[: len(view)], self._unread[len(view) :]
        view[: len(first)] = first
        return len(first)

    def _read_file(self, view: memoryview) -> int:
        count = self._file.readinto(view)
        self._progress(count)
        return count


def _read_magic(read_into: ReadInto) -> bytes:
    magic, filled = memoryview(bytearray(_MAGIC_BYTES)), 0
    while filled < _MAGIC_BYTES and (count := read_into(magic[filled:])):
        filled += count
    return bytes(magic[:filled])


def _decompressed(source: _PeekedFile) -> tuple[ReadInto, tuple[type[Exception], ...]]:
    """Also gives the errors by which the decompressor reports damage."""
    if source.magic.startswith(GZIP_MAGIC):
        return GzipReader(source).readinto, (zlib.error,)
    if source.magic == ZSTD_MAGIC:
        import zstandard  # Here, to keep start-up short.

        reader = zstandard.ZstdDecompressor().stream_reader(io.BufferedReader(source), read_across_frames=True)
        return reader.readinto1, (zstandard.ZstdError,)
    return source.readinto, ()


def _blocks(
    file: io.FileIO, label: str, warn: Callable[[str], None], progress: Callable[[int], object]
) -> Iterator[FrameBlock]:
    source = _PeekedFile(file, progress)
    read_into, damage = _decompressed(source)
    magic = b""
    with suppress(EOFError, *damage):
        magic = _read_magic(read_into)
    parser = parser_for(magic)
    if parser is None:
        raise CaptureError(f"{label}: not a pcap or pcapng capture")
    can_map = magic == source.magic and stat.S_ISREG(os.fstat(file.fileno()).st_mode)
    try:
        yield from _parse_mapped(parser, file, progress) if can_map else _parse_stream(parser, magic, read_into)
    except EOFError:
        warn(f"{label}: the capture is cut short; read everything before the cut")
    except FileChangedError:
        parser.damage = None  # What the parser last saw was not the file.
        warn(f"{label}: the capture was truncated or overwritten while it was read; kept what came before")
    except damage:
        parser.damage = "it does not decompress"
    if parser.damage:
        warn(f"{label}: the capture is damaged ({parser.damage}); read everything before the damage")
    if unknown := sorted(parser.link_types - set(LinkType)):
        warn(f"{label}: skipped the packets of unknown link type {', '.join(map(str, unknown[:8]))}")


def _parse_mapped(parser: RecordParser, file: io.FileIO, progress: Callable[[int], object]) -> Iterator[FrameBlock]:
    """Maps a window at a time. Most of a capture is bodies that nobody wants, and these are then never touched."""
    reported = file.tell()
    position, length = reported - _MAGIC_BYTES, WINDOW_BYTES
    mapped = MappedCapture(file.fileno())
    while not parser.damage and position < (size := mapped.size):
        offset = position - position % mmap.ALLOCATIONGRANULARITY
        with mapped.window(offset, min(length, size - offset)) as view:
            for block in _parse(parser, view, position - offset):
                yield block._replace(is_intact=mapped.is_unchanged)
                if mapped.has_changed:
                    break
        end = offset + parser.position
        if end > position:
            progress(end - reported)
            position = reported = end
        elif offset + length < size:  # One record is larger than the window.
            length *= 2
        elif not parser.damage:
            raise EOFError


def _parse_stream(parser: RecordParser, magic: bytes, read_into: ReadInto) -> Iterator[FrameBlock]:
    buffer = memoryview(bytearray(BLOCK_BYTES))
    buffer[: len(magic)] = magic
    filled = len(magic)
    while not parser.damage and (count := read_into(buffer[filled:])):
        yield from _parse(parser, buffer[: filled + count], 0)
        rest = buffer[parser.position : filled + count]
        if len(rest) == len(buffer):  # One record is larger than the buffer.
            buffer = memoryview(bytearray(2 * len(buffer)))
        filled = len(rest)
        buffer[:filled] = rest
    if filled and not parser.damage:
        raise EOFError


def _parse(parser: RecordParser, view: memoryview, start: int) -> Iterator[FrameBlock]:
    """The whole records from `start` on. The parser's `position` is then where they end."""
    while (block := parser.parse(view, start)) and parser.position > start:
        start = parser.position
        yield block
