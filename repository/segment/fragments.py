# cython: infer_types=True
# mypy: no-warn-return-any
"""Reads a page's fragments. A long page has thousands, so a snippet steps to its own without making objects.

They are stored as MessagePack: an array of two arrays, the offsets and the names.
"""

from __future__ import annotations

import cython

if not cython.compiled:
    from repository.codec.bits import BitReader, BitWriter
    from repository.native import Bytes, Pointer, Size, u8, u64
    from repository.segment.table import Blobs


def read_fragments(fragments: Blobs, page: Size) -> list[tuple[int, str]]:
    """Each one's offset in the page's text, and its name."""
    reader = BitReader(fragments._file.name)
    offsets = [_offset(reader) for _ in range(_open(reader, fragments, page))]
    _open_names(reader, len(offsets))
    size: Size = 0
    found = []
    for offset in offsets:
        name = _name(reader, cython.address(size))
        found.append((offset, cython.cast(cython.p_const_char, name)[:size].decode("utf-8", "replace")))
    return found


def copy_fragment(reader: BitReader, fragments: Blobs, page: Size, offset: Size, out: BitWriter) -> None:
    """Write the `id` that leads to a byte of the page's text, if any."""
    count = _open(reader, fragments, page)
    passed: Size = 0
    for _ in range(count):
        passed += _offset(reader) <= offset
    _open_names(reader, count)
    size: Size = 0
    name: Bytes = cython.NULL
    for _ in range(passed):
        name = _name(reader, cython.address(size))
    out.raw(name, size)


def _open(reader: BitReader, fragments: Blobs, page: Size) -> Size:
    """Move to the first offset, and return how many there are."""
    size: Size = 0
    data = fragments.locate(page, cython.address(size))
    reader.open(data, size)
    if size and _array_length(reader) != 2:
        reader.fail(b"a page's fragments are malformed")
    return _array_length(reader) if size else 0


def _open_names(reader: BitReader, count: Size) -> None:
    if count and _array_length(reader) != count:
        reader.fail(b"a fragment has no name")


def _array_length(reader: BitReader) -> Size:
    return _number(reader, 0x90, 16, 0xDC, 2)


def _offset(reader: BitReader) -> Size:
    return _number(reader, 0x00, 128, 0xCC, 1)


def _name(reader: BitReader, size: Pointer[Size]) -> Bytes:
    size[0] = _number(reader, 0xA0, 32, 0xD9, 1)
    return reader.raw(size[0])


def _number(reader: BitReader, first_short: u8, shorts: u8, first_long: u8, least_bytes: cython.int) -> Size:
    """A value or a length: within one of the `shorts` short tags, or in up to four bytes after a long one."""
    tag: u8 = reader.raw(1)[0]
    if first_short <= tag < first_short + shorts:
        return tag - first_short
    if not first_long <= tag < first_long + 3 or least_bytes << (tag - first_long) > 4:
        reader.fail(b"a page's fragments are malformed")
    value: u64 = 0
    for _ in range(least_bytes << (tag - first_long)):
        value = value << 8 | reader.raw(1)[0]
    return value
