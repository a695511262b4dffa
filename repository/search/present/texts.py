# cython: infer_types=True, cdivision=True
# mypy: no-warn-return-any
"""Reads stretches of stored text without the GIL, through a cache of blocks that all threads share."""

from __future__ import annotations

from typing import TypeAlias

import cython

from repository.codec import records
from repository.codec.records import read_blocks

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.codec.memory import Arena, View
    from repository.codec.records import Records
    from repository.native import Buffer, Bytes, Size, memcpy

    Piece: TypeAlias = cython.struct
    """The `size` bytes at `offset` in a block, which belong at `target` in a reader's text."""

CACHED_BLOCKS = 4096  # Popular pages are in many results.
SLOT_BYTES = records.BLOCK_BYTES


class BlockCache:
    """Direct-mapped. Text is copied in and out under the lock, so no reader sees a slot being replaced."""

    if not cython.compiled:
        _lock: cython.pymutex

    def __init__(self) -> None:
        self._arena = Arena()
        self._ids = cython.cast(cython.pointer[Size], self._arena.longs(CACHED_BLOCKS))  # Each plus one.
        self._slots = self._arena.buffer(CACHED_BLOCKS * SLOT_BYTES)

    def copy(self, block_id: Size, offset: Size, size: Size, out: Buffer) -> bool:
        """Whether the block was there."""
        slot = block_id % CACHED_BLOCKS
        with self._lock:
            is_there: cython.bint = self._ids[slot] == block_id + 1 and offset + size <= SLOT_BYTES
            if is_there:
                memcpy(out, self._slots + slot * SLOT_BYTES + offset, size)
        return is_there

    def put(self, block_id: Size, block: Bytes, size: Size) -> None:
        slot = block_id % CACHED_BLOCKS
        if size <= SLOT_BYTES:
            with self._lock:
                self._ids[slot] = block_id + 1
                memcpy(self._slots + slot * SLOT_BYTES, block, size)


_cache = BlockCache()


class TextReader:
    """`add` some stretches, and then `fetch` them together. They lie end to end in `text`."""

    def __init__(self) -> None:
        self.text, self._missing = BitWriter(), BitWriter()

    def add(self, texts: Records, start: Size, end: Size) -> Size:
        """Return where the stretch will be in `text`."""
        first = self.text.size
        self.text.reserve(0)  # So that even an empty stretch has an address.
        while start < end:
            number = texts.holding(start)
            offset: Size = start - texts.block_starts.get(number)
            size: Size = min(end, cython.cast(Size, texts.block_starts.get(number + 1))) - start
            piece = Piece(cython.cast(cython.p_void, texts), number, offset, size, self.text.size)
            if not _cache.copy(texts.first_id + number, offset, size, self.text.extend(size)):
                self._missing.raw(cython.address(piece), cython.sizeof(Piece))
            start += size
        return first

    def fetch(self) -> None:
        if self._missing.size:
            self._decompress()

    def read(self, texts: Records, start: Size, end: Size) -> Bytes:
        """One stretch, at once. It is good until the next is added."""
        first = self.add(texts, start, end)
        self.fetch()
        return self.text.data + first

    def _decompress(self) -> None:
        """zstandard is called with the GIL, though it works without."""
        pieces = cython.cast(cython.pointer[Piece], self._missing.data)
        count: Size = self._missing.size // cython.sizeof(Piece)
        blocks = read_blocks([(cython.cast(Records, pieces[i].texts), pieces[i].number) for i in range(count)])
        for i in range(count):
            piece, block, texts = pieces[i], View(blocks[i]), cython.cast(Records, pieces[i].texts)
            if piece.offset + piece.size > block.size:
                texts._file.fail(b"a record lies outside every block")
            memcpy(self.text.data + piece.target, block.data + piece.offset, piece.size)
            _cache.put(texts.first_id + piece.number, block.data, block.size)
        self._missing.clear()
