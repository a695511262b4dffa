# cython: infer_types=True
# mypy: no-warn-return-any
"""Reads one of a page's fragments. A long page has thousands, and unpacking them all would cost more than its snippet.

They are stored as MessagePack: an array of two arrays, the offsets and the names.
"""

from __future__ import annotations

import cython

if not cython.compiled:
    from repository.codec.bits import BitReader
    from repository.native import Size, u8, u64
    from repository.segment.table import Blobs


def fragment_at(fragments: Blobs, page: Size, offset: u64) -> str:
    """The `id` that leads to a byte of the page's text, if any."""
    size: Size = 0
    data = fragments.locate(page, cython.address(size))
    if not size:
        return ""
    reader: BitReader = BitReader.__new__(BitReader)
    reader.name = fragments._file.name
    reader.open(data, size)
    reader.raw(1)
    passed: u64 = 0
    for _ in range(_number(reader, 0x90, 16, 0xDC, 2)):
        passed += _number(reader, 0x00, 128, 0xCC, 1) <= offset
    if _number(reader, 0x90, 16, 0xDC, 2) < passed:
        reader.fail(b"a fragment has no name")
    size = 0
    for _ in range(passed):
        size = _number(reader, 0xA0, 32, 0xD9, 1)
        data = reader.raw(size)
    return cython.cast(cython.p_const_char, data)[:size].decode("utf-8", "replace")


def _number(reader: BitReader, first_short: u8, shorts: u8, first_long: u8, least_bytes: cython.int) -> u64:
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
