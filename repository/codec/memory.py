# cython: infer_types=True
# mypy: no-warn-return-any
"""Memory that kernels can use without the GIL, and that Python frees."""

from __future__ import annotations

import cython

if not cython.compiled:
    from repository.native import (
        Buffer,
        Bytes,
        Longs,
        Numbers,
        PyBUF_SIMPLE,
        PyBuffer_Release,
        PyObject_GetBuffer,
        Size,
        calloc,
        free,
        malloc,
        memset,
    )

_SMALL_BYTES = cython.declare(cython.const[Size], 1000)  # glibc's `calloc` passes by the thread's cache of these.


class Arena:
    """Hands out zeroed arrays, which live as long as it does. Each has eight spare bytes after it."""

    if not cython.compiled:
        _last: cython.pp_void

    def __dealloc__(self) -> None:
        while self._last:
            block = self._last
            self._last = cython.cast(cython.pp_void, block[0])
            free(block)

    def allocate(self, size: Size) -> cython.p_void:
        is_small: cython.bint = size <= _SMALL_BYTES
        block = cython.cast(cython.pp_void, malloc(8 + size + 8) if is_small else calloc(8 + size + 8, 1))
        if not block:
            raise MemoryError
        if is_small:
            memset(block + 1, 0, size + 8)
        block[0] = self._last
        self._last = block
        return cython.cast(Buffer, block) + 8

    def buffer(self, size: Size) -> Buffer:
        return cython.cast(Buffer, self.allocate(size))

    def numbers(self, count: Size) -> Numbers:
        return cython.cast(Numbers, self.allocate(4 * count))

    def longs(self, count: Size) -> Longs:
        return cython.cast(Longs, self.allocate(8 * count))


class View:
    """The bytes of a Python object, which cannot move or be freed while this lives."""

    if not cython.compiled:
        _buffer: cython.Py_buffer

    def __init__(self, source: object) -> None:
        PyObject_GetBuffer(source, cython.address(self._buffer), PyBUF_SIMPLE)
        self.data: Bytes = cython.cast(Bytes, self._buffer.buf)
        self.size: Size = self._buffer.len

    def __dealloc__(self) -> None:
        PyBuffer_Release(cython.address(self._buffer))


def to_bytes(data: cython.p_const_void, size: Size) -> bytes:
    return cython.cast(Bytes, data)[:size] if size else b""
