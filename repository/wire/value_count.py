# cython: infer_types=True
"""Counting the values in MessagePack before it is decoded, since one byte of it can become a hundred in memory."""

import cython

if not cython.compiled:
    from repository.codec.memory import View
    from repository.native import Bytes, Size

# By tag, from 0xC4: the bytes of its length, and how many more it always has.
_LENGTH_BYTES = bytes([1, 2, 4, 1, 2, 4, *[0] * 15, 1, 2, 4, 2, 4, 2, 4])
_FIXED_BYTES = bytes([0, 0, 0, 1, 1, 1, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 2, 3, 5, 9, 17, *[0] * 7])


def count_values(packed: bytes | memoryview) -> Size:
    """All that its arrays and maps declare, whether or not they follow."""
    view = View(packed)
    length_bytes, fixed_bytes = cython.cast(Bytes, _LENGTH_BYTES), cython.cast(Bytes, _FIXED_BYTES)
    count: Size = 1
    at: Size = 0
    while at < view.size:
        tag: Size = view.data[at]
        length: Size = tag & (31 if tag >= 0xA0 else 15) if 0x80 <= tag < 0xC0 else 0
        at += 1
        if 0xC4 <= tag < 0xE0:
            for i in range(at, min(at + length_bytes[tag - 0xC4], view.size)):
                length = length << 8 | view.data[i]
            at += length_bytes[tag - 0xC4] + fixed_bytes[tag - 0xC4]
        if tag >> 4 == 0x8 or tag in (0xDE, 0xDF):  # A map.
            count += 2 * length
        elif tag >> 4 == 0x9 or tag in (0xDC, 0xDD):  # An array.
            count += length
        else:
            at += length
    return count
