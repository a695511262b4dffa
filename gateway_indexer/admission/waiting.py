"""A bounded place in memory for what cannot be acted on yet."""

from collections.abc import Iterable
from typing import Generic, TypeVar

MAX_WAITING = 10_000
MAX_WAITING_BYTES = 24 << 20

_Item = TypeVar("_Item")


class WaitingRoom(Generic[_Item]):
    """One item a page, oldest first."""

    def __init__(self) -> None:
        self._items: dict[int, tuple[_Item, int]] = {}
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._items)

    def get(self, key: int) -> _Item | None:
        return self._items[key][0] if key in self._items else None

    def items(self) -> list[tuple[int, _Item]]:
        return [(key, item) for key, (item, _) in self._items.items()]

    def add(self, key: int, item: _Item, size: int) -> list[_Item]:
        """Hold an item for a page that has none. Gives those that had to leave to make room."""
        self._items[key] = (item, size)
        self._bytes += size
        evicted: list[_Item] = []
        while len(self._items) > MAX_WAITING or self._bytes > MAX_WAITING_BYTES:
            evicted += self.take([next(iter(self._items))])
        return evicted

    def take(self, keys: Iterable[int]) -> list[_Item]:
        taken = [self._items.pop(key) for key in keys if key in self._items] if self._items else []
        self._bytes -= sum(size for _, size in taken)
        return [item for item, _ in taken]
