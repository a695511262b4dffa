"""Decompresses whole files: captures and archives, in gzip or zstd."""

import io
import zlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

_GZIP_FRAMING = 31
_INPUT_BYTES = 128 << 10


class GzipReader(io.RawIOBase):
    """Gives all that precedes damage, and then raises `zlib.error`, or `EOFError` for a file that is cut short.

    zlib discards the output of a call that fails, so `gzip.GzipFile` loses up to a buffer of good data. This reader
    repeats such a call with less input.
    """

    def __init__(self, file: io.RawIOBase | io.BufferedIOBase) -> None:
        self._file = file
        self._inflater = zlib.decompressobj(_GZIP_FRAMING)
        self._input = b""
        self._step = _INPUT_BYTES

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        while True:
            self._input = self._input or self._file.read(_INPUT_BYTES) or b""
            is_at_end = not self._input
            if self._inflater.eof:
                if is_at_end:
                    return 0
                self._input = self._input.lstrip(b"\0")  # Zeros may pad a member.
                if self._input:
                    self._inflater = zlib.decompressobj(_GZIP_FRAMING)
            elif output := self._inflate(len(view)):
                view[: len(output)] = output
                return len(output)
            elif is_at_end:
                raise EOFError

    def _inflate(self, most: int) -> bytes:
        before, data = self._inflater.copy(), self._input[: self._step]
        try:
            output = self._inflater.decompress(data, most)
        except zlib.error:
            if len(data) <= 1:
                raise
            self._inflater, self._step = before, len(data) // 2
            return b""
        unread = self._inflater.unused_data or self._inflater.unconsumed_tail
        self._input = unread + self._input[len(data) :]
        return output
