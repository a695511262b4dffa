"""A record a page, all laid end to end and compressed in blocks, so that a snippet costs one small block.

NAME               the zstd frames
NAME.starts        where each record starts in the uncompressed stream, and where the last ends
NAME.block_starts  the same for the blocks
NAME.frames        the same for the frames, within NAME
"""

from __future__ import annotations

import threading
from array import array
from collections.abc import Iterator
from contextlib import contextmanager

import zstandard

from repository.format.columns import Column, pack
from repository.format.errors import damaged
from repository.format.file import WRITE_BYTES, File, FileWriter

BLOCK_BYTES = 16 << 10
_LEVEL = 1


class _PerThread(threading.local):
    """A zstd context serves one thread at a time."""

    def __init__(self) -> None:
        self.decompressor = zstandard.ZstdDecompressor()


_per_thread = _PerThread()


class Records:
    def __init__(self, file: File, name: str, pages: int) -> None:
        self._file = file
        self._offset = file.section(name)[0]
        self.starts = Column(file, f"{name}.starts", pages + 1)
        self.block_starts = Column(file, f"{name}.block_starts")
        self._frames = Column(file, f"{name}.frames", len(self.block_starts))
        self._last_block = 0, b""  # Its start and its bytes.

    def record(self, page: int) -> bytes:
        return self.read(self.starts[page], self.starts[page + 1])

    def read(self, start: int, end: int) -> bytes:
        """A range of the uncompressed stream."""
        pieces = []
        while start < end:
            block_start, block = self._last_block
            if not 0 <= start - block_start < len(block):
                self._last_block = block_start, block = self._decompress(start)
            pieces.append(block[start - block_start : end - block_start])
            start = block_start + len(block)
        return b"".join(pieces)

    def block_at(self, start: int) -> tuple[int, int, memoryview]:
        """The start, end and frame of the block that holds a byte of the uncompressed stream."""
        block = self.block_starts.rank(start % (1 << 63) + 1) - 1
        if (
            not 0 <= block < len(self._frames) - 1
            or not self.block_starts[block] <= start < self.block_starts[block + 1]
        ):
            raise damaged(self._file.name, "a record lies outside every block")
        offset = self._frames[block]
        frame = self._file.slice(self._offset + offset, self._frames[block + 1] - offset)
        return self.block_starts[block], self.block_starts[block + 1], frame

    def _decompress(self, start: int) -> tuple[int, bytes]:
        block_start, block_end, frame = self.block_at(start)
        try:
            if not zstandard.frame_content_size(frame) == block_end - block_start <= BLOCK_BYTES:
                raise zstandard.ZstdError("wrong size")
            return block_start, _per_thread.decompressor.decompress(frame)
        except zstandard.ZstdError as error:
            raise damaged(self._file.name, f"a block of records cannot be read ({error})") from None


class RecordWriter:
    def __init__(self, out: FileWriter) -> None:
        self._out = out
        self._compressor = zstandard.ZstdCompressor(level=_LEVEL)
        self._pending: list[bytes] = []
        self._pending_size = 0
        self.block_starts = array("Q", [0])
        self.frames = array("Q", [0])

    def write(self, data: bytes) -> None:
        self._pending.append(data)
        self._pending_size += len(data)
        if self._pending_size >= WRITE_BYTES:
            self.flush()

    def copy(self, source: Records, start: int, end: int) -> None:
        """Write a range of another stream. Blocks that are wholly wanted, and full enough, are not compressed again."""
        while start < end:
            block_start, block_end, frame = source.block_at(start)
            if block_start == start and start + BLOCK_BYTES // 2 <= block_end <= end:
                self.flush()
                self._add_frame(frame, block_end - block_start)
            else:
                self.write(source.read(start, min(end, block_end)))
            start = block_end

    def flush(self) -> None:
        if not self._pending_size:
            return
        pending = memoryview(b"".join(self._pending))
        self._pending, self._pending_size = [], 0
        blocks = [pending[start : start + BLOCK_BYTES] for start in range(0, len(pending), BLOCK_BYTES)]
        frames = self._compressor.multi_compress_to_buffer([*blocks])  # One call, so the GIL is given up once.
        for number, block in enumerate(blocks):
            self._add_frame(frames[number].tobytes(), len(block))

    def _add_frame(self, frame: bytes | memoryview, size: int) -> None:
        self._out.write(frame)
        self.block_starts.append(self.block_starts[-1] + size)
        self.frames.append(self.frames[-1] + len(frame))


@contextmanager
def writing_records(out: FileWriter, name: str) -> Iterator[RecordWriter]:
    """Write every section but NAME.starts, which is the caller's."""
    writer = RecordWriter(out)
    with out.section(name):
        yield writer
        writer.flush()
    out.add(f"{name}.block_starts", pack(writer.block_starts))
    out.add(f"{name}.frames", pack(writer.frames))
