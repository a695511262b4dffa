"""The few things that an index asks of a file system. Tests replace it with a disk that crashes."""

import mmap
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

Write = Callable[[bytes | memoryview], object]
Mapped = bytes | mmap.mmap
_ONE_READ = 4096  # A read of up to this many bytes is never short.


class Disk:
    """One directory. Its entries (new, renamed or deleted) are sure to outlast a crash only after `sync`."""

    def __init__(self, path: Path) -> None:
        self.path, self._prefix = path, f"{path}/"

    def child(self, name: str) -> "Disk":
        return Disk(self.path / name)

    def make(self) -> None:
        """Create the directory, durably, unless it exists."""
        self.path.mkdir(parents=True, exist_ok=True)
        Disk(self.path.absolute().parent).sync()

    def names(self) -> list[str]:
        return os.listdir(self.path)  # noqa: PTH208

    def read(self, name: str, start: int = 0, length: int = -1) -> bytes:
        # Every search reads a manifest, and a joined path and a file object would treble the cost of that.
        descriptor = os.open(self._prefix + name, os.O_RDONLY)
        try:
            if 0 <= length <= _ONE_READ:
                return os.pread(descriptor, length, start)
            with open(descriptor, "rb", closefd=False) as file:
                file.seek(start)
                return file.read(length)
        finally:
            os.close(descriptor)

    def map(self, name: str) -> Mapped:
        """For a file that never changes. It stays readable after it is deleted."""
        with (self.path / name).open("rb") as file:
            is_empty = os.fstat(file.fileno()).st_size == 0
            return b"" if is_empty else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    @contextmanager
    def writing(self, name: str, start: int = 0) -> Iterator[Write]:
        """Replace what the file holds from `start` on. The bytes are durable once the block has ended."""
        try:
            with (self.path / name).open("r+b" if start else "wb") as file:
                file.seek(start)
                yield file.write
                file.flush()
                file.truncate()
                os.fdatasync(file.fileno())
        except OSError as error:
            # A failed write does not say which disk is full.
            error.filename = error.filename or str(self.path)
            raise

    def rename(self, name: str, new_name: str) -> None:
        (self.path / name).replace(self.path / new_name)

    def delete(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)

    def sync(self) -> None:
        descriptor = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
