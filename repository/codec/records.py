# cython: infer_types=True
"""A record a page, all laid end to end and compressed in blocks, so that a snippet costs one small block.

NAME               the zstd frames
NAME.starts        where each record starts in the uncompressed stream, and where the last ends
NAME.block_starts  the same for the blocks
NAME.frames        the same for the frames, within NAME
"""

from __future__ import annotations

import threading
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

import cython
import zstandard

from repository.codec.columns import pack
from repository.codec.errors import damaged
from repository.codec.file import WRITE_BYTES, SectionWriter

if not cython.compiled:
    from repository.codec.columns import Column
    from repository.codec.file import SectionFile
    from repository.codec.memory import to_bytes
    from repository.native import Pointer, Size

BLOCK_BYTES = 4 << 10
MAX_BLOCK_BYTES = 1 << 20  # What a reader accepts, so that writers are free to choose.
_LEVEL = 1


class _PerThread(threading.local):
    """A zstd context serves one thread at a time."""

    def __init__(self) -> None:
        self.decompressor = zstandard.ZstdDecompressor()


_per_thread = _PerThread()
_numbered_blocks = 0


class Records:
    def __init__(self, file: SectionFile, name: str, pages: Size) -> None:
        self._file = file
        self._offset: Size = file.section(name)[0]
        self.starts = Column(file, f"{name}.starts", pages + 1)
        self.block_starts = Column(file, f"{name}.block_starts")
        self._frames = Column(file, f"{name}.frames", self.block_starts.count)
        self._last = -1, b""
        global _numbered_blocks
        self.first_id: Size = _numbered_blocks
        """With a block's number added, it names the block among those of all streams."""
        _numbered_blocks += self.block_starts.count

    def record(self, page: Size) -> bytes:
        start, end = self.bounds(page)
        return self.read(start, end)

    def bounds(self, page: Size) -> tuple[int, int]:
        """Where a record lies in the uncompressed stream."""
        size: Size = 0
        start = self.locate(page, cython.address(size))
        return start, start + size

    def locate(self, page: Size, size: Pointer[Size]) -> Size:
        start, end = self.starts.get(page), self.starts.get(page + 1)
        if start > end or end >> 48 or (end - start) >> 30:
            self._file.fail(b"a record has an impossible size")
        size[0] = end - start
        return start

    def read(self, start: Size, end: Size) -> bytes:
        """A range of the uncompressed stream. The last block is kept."""
        pieces: list[bytes] = []
        while start < end:
            number = self.holding(start)
            block_start: Size = self.block_starts.get(number)
            is_long: cython.bint = end > cython.cast(Size, self.block_starts.get(number + 1))
            if is_long and self._last[0] != number:
                block = self._joined_blocks(number, max(number, self.holding(end - 1)))
            else:
                block = self._block(number)
            if not pieces and end - block_start <= len(block):
                return block[start - block_start : end - block_start]
            pieces.append(block[start - block_start : end - block_start])
            start = block_start + len(block)
        return b"".join(pieces)

    def block_at(self, start: Size) -> tuple[int, int, bytes]:
        """The start, end and frame of the block that holds a byte of the uncompressed stream."""
        number = self.holding(start)
        return self.block_starts.get(number), self.block_starts.get(number + 1), self._frame(number)

    def holding(self, start: Size) -> Size:
        """The number of the block that holds a byte of the uncompressed stream."""
        number = self.block_starts.search(start + 1, None) - 1
        first: Size = self.block_starts.get(number)
        end: Size = self.block_starts.get(number + 1)
        if not 0 <= first <= start < end or end - first > MAX_BLOCK_BYTES:
            self._file.fail(b"a record lies outside every block")
        return number

    def _frame(self, number: Size) -> bytes:
        offset: Size = self._frames.get(number)
        size: Size = self._frames.get(number + 1) - offset
        return to_bytes(self._file.read(self._offset + offset, size), size)

    def _block(self, number: Size) -> bytes:
        last, block = self._last
        if last != number:
            try:
                block = _per_thread.decompressor.decompress(self._checked_frame(number))
            except zstandard.ZstdError as error:
                raise damaged(self._file.name, f"a block of records cannot be read ({error})") from None
            self._last = number, block
        return block

    def _joined_blocks(self, first: Size, last: Size) -> bytes:
        blocks = read_blocks([(self, number) for number in range(first, last + 1)])
        self._last = last, bytes(blocks[last - first])
        return b"".join(blocks)

    def _checked_frame(self, number: Size) -> bytes:
        """zstd insists on the size that a frame declares, and allocates no more."""
        frame = self._frame(number)
        size: Size = self.block_starts.get(number + 1) - self.block_starts.get(number)
        if not 0 < zstandard.frame_content_size(frame) == size <= MAX_BLOCK_BYTES:
            raise zstandard.ZstdError("wrong size")
        return frame


def read_blocks(places: list[tuple[Records, int]]) -> list[Any]:
    """A buffer for each stream and block number.

    It is one call, since beside busy threads it takes far longer to win the GIL back than to read a block.
    """
    try:
        frames = [cython.cast(Records, records)._checked_frame(number) for records, number in places]
        blocks = _per_thread.decompressor.multi_decompress_to_buffer([*frames])
    except (zstandard.ZstdError, ValueError):  # Singly, the damaged one names its file.
        return [cython.cast(Records, records)._block(number) for records, number in places]
    return [blocks[number] for number in range(len(frames))]


class RecordWriter:
    def __init__(self, out: SectionWriter) -> None:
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
                self._add_frames([frame], [block_end - block_start])
            else:
                self.write(source.read(start, min(end, block_end)))
            start = block_end

    def flush(self) -> None:
        if not self._pending_size:
            return
        pending = memoryview(b"".join(self._pending))
        self._pending, self._pending_size = [], 0
        blocks = [pending[start : start + BLOCK_BYTES] for start in range(0, len(pending), BLOCK_BYTES)]
        packed = self._compressor.multi_compress_to_buffer([*blocks])  # One call, so the GIL is given up once.
        self._add_frames([packed[number].tobytes() for number in range(len(blocks))], map(len, blocks))

    def _add_frames(self, frames: list[bytes], sizes: Iterable[int]) -> None:
        self._out.write(b"".join(frames))
        self.block_starts.extend(accumulate(sizes, initial=self.block_starts.pop()))
        self.frames.extend(accumulate(map(len, frames), initial=self.frames.pop()))


@contextmanager
def writing_records(out: SectionWriter, name: str) -> Iterator[RecordWriter]:
    """Write every section but NAME.starts, which is the caller's."""
    writer = RecordWriter(out)
    with out.section(name):
        yield writer
        writer.flush()
    out.add(f"{name}.block_starts", pack(writer.block_starts))
    out.add(f"{name}.frames", pack(writer.frames))
