"""A node's segments, and what changes about their pages: which are live, and how often they are visited."""

import threading
from array import array
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar
from weakref import WeakSet

import msgpack

from repository.access.blocks import Blocks
from repository.codec.errors import FormatError, VersionError
from repository.index.blocked import blocked_pages
from repository.index.files import IndexDamageError
from repository.index.merge_policy import SegmentSize
from repository.index.storage import Disk, Mapped
from repository.search.snapshot import LiveSegment, Snapshot
from repository.segment.links import LinkIndex
from repository.segment.segment import Segment
from repository.segment.votes import cut_votes, in_order, page_votes, with_votes, without

if TYPE_CHECKING:
    from repository.versions.store import VersionFile, VersionStore

NO_LINKS = "none.links"
"""Stands for a link index that has to be built again."""
_STORED_NAMES = {"deleted": "deaths", "visit_rates": "heat"}
_FIELD_NAMES = {stored: name for name, stored in _STORED_NAMES.items()}


@dataclass(slots=True)
class Change:
    """What one commit does to the pages. A checkpoint is the change that leads from nothing to the present."""

    added: dict[str, dict[str, bytes]] = field(default_factory=dict)
    """For each new segment, its live flags and visit rates, under the stored names "live" and "heat"."""
    dropped: list[str] = field(default_factory=list)
    deleted: dict[str, list[int]] = field(default_factory=dict)
    visit_rates: dict[str, dict[int, float]] = field(default_factory=dict)
    time: int = 0
    links: str = ""
    """The file of a new link index."""
    unlinked: int = 0
    """What to add to the count of pages that have come or gone since the link index was built."""
    retracted: bytes = b""
    """Votes that the link index may count, and no live page casts. With a new link index, they replace all earlier."""
    versions: list[str] = field(default_factory=list)
    """All the files of replaced versions, if they have changed."""

    def add(self, name: str, live: bytes, visit_rates: "array[float]") -> None:
        self.added[name] = {"live": live, "heat": visit_rates.tobytes()}

    def delete(self, location: "PageLocation") -> None:
        self.deleted.setdefault(location.owner.name, []).append(location.number)
        self.unlinked += 1

    def encode(self) -> bytes:
        fields = {_STORED_NAMES.get(name, name): value for name in self.__slots__ if (value := getattr(self, name))}
        encoded: bytes = msgpack.packb(fields)
        return encoded

    @classmethod
    def decode(cls, data: bytes | memoryview) -> "Change":
        fields = msgpack.unpackb(data, strict_map_key=False)
        return cls(**{_FIELD_NAMES.get(name, name): value for name, value in fields.items()})


class _LazyFile:
    """Opened at first use, since a later commit in the journal may have deleted it."""

    def __init__(self, storage: Disk, name: str) -> None:
        self._storage, self.name = storage, name

    @cached_property
    def buffer(self) -> Mapped:
        return self._storage.map(self.name)


class OpenSegment(_LazyFile):
    """A segment's file, with its pages' live flags and visit rates."""

    def __init__(self, storage: Disk, name: str, live: bytes, visit_rates: bytes) -> None:
        super().__init__(storage, name)
        self.live = bytearray(live)
        self.live_count = len(live) - live.count(0)
        self.visit_rates = array("d", visit_rates)
        self._frozen_live: bytes | None = live
        self._view: LiveSegment | None = None
        self._rate_readers: WeakSet[LiveSegment] = WeakSet()

    @cached_property
    def segment(self) -> Segment:
        segment = Segment(self.buffer, str(self._storage.path / self.name))
        if len(segment) != len(self.live):
            raise IndexDamageError(self._storage, self.name)
        return segment

    def delete(self, numbers: list[int]) -> None:
        for number in numbers:
            self.live_count -= self.live[number]
            self.live[number] = 0
        self._frozen_live = self._view = None

    def set_visit_rates(self, rates: dict[int, float]) -> None:
        self._view = None
        if self._rate_readers:
            # A query is under way, and must not see a part of this commit.
            self.visit_rates, self._rate_readers = self.visit_rates[:], WeakSet()
        for number, rate in rates.items():
            self.visit_rates[number] = rate

    def view(self) -> LiveSegment:
        """What queries see. Copying the live column waits until now, so that commits don't pay for it."""
        self._frozen_live = self._frozen_live or bytes(self.live)
        if not self._view:
            self._view = LiveSegment(self.segment, self._frozen_live, self.visit_rates)
            self._rate_readers.add(self._view)
        return self._view

    def view_without(self, blocks: Blocks) -> LiveSegment | None:
        """None if no page is left."""
        live = self.live.copy()
        for number in blocked_pages(self.segment, blocks):
            live[number] = False
        if live == self.live:
            return self.view()
        return LiveSegment(self.segment, bytes(live), self.visit_rates[:]) if any(live) else None


class _LinkFile(_LazyFile):
    damage = ""
    """Why it cannot be used. It is derived, so the node does without until a writer has built another."""

    @cached_property
    def index(self) -> LinkIndex:
        return LinkIndex(self.buffer, str(self._storage.path / self.name))


class _OpenVersions(_LazyFile):
    @cached_property
    def file(self) -> "VersionFile":
        from repository.versions.store import VersionFile  # A search of an index without history starts sooner.

        return VersionFile(self.buffer, str(self._storage.path / self.name))


_File = TypeVar("_File", bound=_LazyFile)


def _damage(file: _File, read: Callable[[_File], object]) -> str:
    try:
        read(file)
    except VersionError:
        raise
    except FileNotFoundError as error:
        return f"{error.filename} is missing"
    except IndexDamageError as error:
        return error.cause
    except FormatError as error:
        return str(error)
    return ""


class PageLocation(NamedTuple):
    owner: OpenSegment
    number: int


class NodePages:
    """One thread at a time applies changes; any thread may take a snapshot or find a page."""

    def __init__(self, storage: Disk) -> None:
        self.segments: dict[str, OpenSegment] = {}
        self.time = 0
        self.unlinked = 0
        self._links: _LinkFile | None = None
        self._retracted: tuple[bytes, ...] = ()
        self._link_view: LinkIndex | None = None
        self._versions: dict[str, _OpenVersions] = {}
        self._version_store: VersionStore | None = None
        self._storage = storage
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None
        self._hidden: Blocks | None = None
        self._hidden_votes: bytes | None = None

    def __len__(self) -> int:
        with self._lock:
            return sum(opened.live_count for opened in self.segments.values())

    def apply(self, change: Change) -> None:
        with self._lock:
            self._snapshot = None
            for name, columns in change.added.items():
                self.segments[name] = OpenSegment(self._storage, name, columns["live"], columns["heat"])
            for name, rates in change.visit_rates.items():
                self.segments[name].set_visit_rates(rates)
            for name, numbers in change.deleted.items():
                self.segments[name].delete(numbers)
            emptied = [name for name in (*change.added, *change.deleted) if not self.segments[name].live_count]
            for name in (*change.dropped, *emptied):
                self.segments.pop(name, None)
            if change.links:
                self._links = _LinkFile(self._storage, change.links)
                if change.links == NO_LINKS:
                    self._links.damage = f"the link index of {self._storage.path} was discarded for lack of room"
                else:
                    self._retracted = ()
            if change.links or change.retracted:
                self._retracted, self._link_view = with_votes(self._retracted, change.retracted), None
            if change.versions:
                known, self._version_store = self._versions, None
                self._versions = {
                    name: known.get(name) or _OpenVersions(self._storage, name) for name in change.versions
                }
            self.unlinked += change.unlinked
            self.time = max(self.time, change.time)

    def checkpoint(self) -> Change:
        change = Change(time=self.time, links=self._links.name if self._links else "", unlinked=self.unlinked)
        change.versions, change.retracted = self.version_names(), self.retracted()
        for opened in self.segments.values():
            change.add(opened.name, bytes(opened.live), opened.visit_rates)
        return change

    @property
    def has_links(self) -> bool:
        """Even if they are damaged, since a reader may not have noticed that."""
        return bool(self._links and self._links.name != NO_LINKS)

    def retracted(self) -> bytes:
        return in_order(self._retracted)

    def lost_votes(self, change: Change, cut: Collection[int]) -> bytes:
        """Those of the pages that the change deletes, but for any that their new versions cast again."""
        added = [OpenSegment(self._storage, name, each["live"], b"").segment for name, each in change.added.items()]
        lost = []
        for name, numbers in change.deleted.items():
            old = self.segments[name].segment
            for number in sorted(numbers):
                key = old.key(number)
                versions = [(new, at) for new in added if (at := new.find(key)) is not None]
                if key in cut:
                    lost.append(cut_votes(old, number, *versions[0]))
                elif votes := page_votes(old, number):
                    lost.append(without(votes, in_order(page_votes(*version) for version in versions)))
        return in_order(lost)

    def files(self) -> list[str]:
        return [*self.segments, *self._versions, *([self._links.name] if self._links else [])]

    def version_names(self) -> list[str]:
        return list(self._versions)

    def version_store(self) -> "VersionStore | None":
        with self._lock:
            return self._open_versions()

    def _open_versions(self) -> "VersionStore | None":
        if self._versions and not self._version_store:
            from repository.versions.store import VersionStore

            self._version_store = VersionStore([opened.file for opened in self._versions.values()])
        return self._version_store

    def versions_damage(self) -> str:
        causes = (_damage(opened, lambda each: each.file.verify()) for opened in self._versions.values())
        return next(filter(None, causes), "")

    def sizes(self) -> list[SegmentSize]:
        with self._lock:
            segments = self.segments.values()
            return [
                SegmentSize(opened.name, len(opened.buffer), len(opened.live), opened.live_count) for opened in segments
            ]

    def buffers(self) -> dict[str, Mapped]:
        files: list[_LazyFile | None] = [*self.segments.values(), *self._versions.values(), self._usable_links()]
        return {file.name: file.buffer for file in files if file}

    def verify(self) -> None:
        """Raises for a damaged segment. A damaged link index is only set aside."""
        for opened in self.segments.values():
            opened.segment.verify()
        for versions in self._versions.values():
            versions.file.verify()
        self.check_links(every_byte=True)

    def damaged_segments(self) -> dict[str, str]:
        """What is wrong with each, by name."""
        causes = {name: _damage(opened, lambda file: file.segment.verify()) for name, opened in self.segments.items()}
        return {name: cause for name, cause in causes.items() if cause}

    def check_links(self, *, every_byte: bool = False) -> str:
        """Open the link index. If it is missing or damaged, do without it and say why."""
        if (links := self._usable_links()) and (
            damage := _damage(links, lambda file: file.index.verify() if every_byte else file.index)
        ):
            with self._lock:
                links.damage, self._snapshot = damage, None
        return self.links_damage

    @property
    def links_damage(self) -> str:
        return self._links.damage if self._links else ""

    def _usable_links(self) -> _LinkFile | None:
        return None if self.links_damage else self._links

    def hide(self, blocks: Blocks | None) -> None:
        """Until the next call, snapshots leave out what these blocks cover. The pages stay live."""
        blocks = blocks if blocks and blocks.all else None
        with self._lock:
            if blocks is not self._hidden:
                self._hidden, self._hidden_votes, self._link_view, self._snapshot = blocks, None, None, None

    def snapshot(self) -> Snapshot:
        with self._lock:
            if not self._snapshot:
                segments = tuple(opened.view() for opened in self.segments.values())
                if self._hidden:
                    segments = tuple(
                        filter(None, (opened.view_without(self._hidden) for opened in self.segments.values()))
                    )
                self._snapshot = Snapshot(segments, self.time, self._view_links(), versions=self._open_versions())
            return self._snapshot

    def _view_links(self) -> LinkIndex | None:
        if not (links := self._usable_links()):
            return None
        if self._hidden_votes is None:
            self._hidden_votes = in_order(
                page_votes(owner.segment, number) for owner, number in self.blocked(self._hidden or Blocks())
            )
        self._link_view = self._link_view or links.index.without((*self._retracted, self._hidden_votes))
        return self._link_view

    def blocked(self, blocks: Blocks) -> list[PageLocation]:
        """The live pages that these cover. No change may be applied meanwhile."""
        return [
            PageLocation(opened, number)
            for opened in self.segments.values()
            for number in blocked_pages(opened.segment, blocks)
            if opened.live[number]
        ]

    def locate(self, keys: set[int]) -> dict[int, PageLocation]:
        """Where the live pages among `keys` are."""
        locations: dict[int, PageLocation] = {}
        with self._lock:
            segments = [(opened, opened.segment.find) for opened in self.segments.values()]
        for opened, find in sorted(segments, key=lambda pair: -pair[0].live_count):
            for key in keys - locations.keys():
                number = find(key)
                if number is not None and opened.live[number]:
                    locations[key] = PageLocation(opened, number)
        return locations
