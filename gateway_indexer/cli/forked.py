"""Runs an iterator in a child process, so that it has a core of its own.

The items cross in shared memory, since a pipe holds too little and copies it twice. A socket says when each is there.
"""

import mmap
import os
import pickle
import signal
import socket
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import NoReturn, TypeVar

from repository.errors import Error

_T = TypeVar("_T")
SLOTS = 12
"""The child gets so many items ahead."""
SLOT_BYTES = 2 << 20
"""A larger item takes several slots."""


@contextmanager
def forked(items: Iterator[_T]) -> Iterator[Iterator[_T]]:
    """Gives copies of the items, none of which may be None. Call it before any thread starts or any lock is taken."""
    memory = memoryview(mmap.mmap(-1, SLOTS * SLOT_BYTES))
    slots = [memory[start : start + SLOT_BYTES] for start in range(0, len(memory), SLOT_BYTES)]
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If it came ignored, there would be no child left to wait for.
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            if not (child := os.fork()):
                ours.close()
                _send(items, slots, theirs)
        try:
            yield _receive(slots, ours)
        finally:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _send(items: Iterator[object], slots: list[memoryview], parent: socket.socket) -> NoReturn:
    """It never returns into the parent's code, which would clean up what is the parent's."""
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        writer = _SlotWriter(slots, parent)
        for item in _with_ending(items):
            pickle.dump(item, writer, pickle.HIGHEST_PROTOCOL)
            writer.hand_over()
        while parent.recv(SLOTS):  # To close with these unread would reset the socket.
            pass
    except ConnectionError:  # The parent has gone.
        pass
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _with_ending(items: Iterator[object]) -> Iterator[object]:
    try:
        yield from items
        yield None
    except (Error, OSError, MemoryError) as error:
        yield error


class _SlotWriter:
    """Only an item's last slot is not full."""

    def __init__(self, slots: list[memoryview], parent: socket.socket) -> None:
        self._slots, self._parent = slots, parent
        self._number = self._filled = 0

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while part := rest[: SLOT_BYTES - self._filled]:
            self._slots[self._number % SLOTS][self._filled : self._filled + len(part)] = part
            self._filled, rest = self._filled + len(part), rest[len(part) :]
            if self._filled == SLOT_BYTES:
                self.hand_over()

    def hand_over(self) -> None:
        """Give the parent this slot, and wait until the next is free."""
        self._parent.sendall(self._filled.to_bytes(4))
        self._number, self._filled = self._number + 1, 0
        if self._number >= SLOTS and not self._parent.recv(1):
            raise ConnectionError


def _receive(slots: list[memoryview], child: socket.socket) -> Iterator[_T]:
    earlier: list[bytes] = []
    for number in count():
        size = b""
        with suppress(ConnectionError):
            size = child.recv(4, socket.MSG_WAITALL)
        if not size:
            raise Error("a child process ended before it had finished")
        piece = slots[number % SLOTS][: int.from_bytes(size)]
        if len(piece) == SLOT_BYTES:
            earlier.append(bytes(piece))
        else:
            item, earlier = pickle.loads(b"".join([*earlier, piece]) if earlier else piece), []
            if item is None:
                return
            if isinstance(item, Exception):
                raise item
            yield item
        with suppress(ConnectionError):
            child.sendall(b"\0")
