"""What a commit does to the replaced versions of pages. They change in the same commit as the pages themselves."""

from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import msgspec

from repository.access.blocks import Blocks, version_block
from repository.access.sites import EVERY_SITE, covers, host_of
from repository.index.history import Event
from repository.index.pages import Change, PageLocation
from repository.index.writer import NodeWriter
from repository.model import Page, page_key
from repository.rpc.v1.ingest_pb2 import SiteHistory
from repository.runtime.times import DAY
from repository.segment.outline import link_key
from repository.text.lost_text import LostText, lost_text
from repository.text.quotes import cut_quotes
from repository.versions.record import PageRecord, StoredVersion
from repository.versions.store import EncodedRecord, HistoryRule, VersionStore, rule_for, write_file

MAX_RULES = 10_000
MAX_DAYS = 36_500
MERGE_RATIO = 2
"""A new file takes in each earlier one that is at most this many times as large as all that follows it."""
_MAX_LOST_RUNS = 1 << 18
_ENTRY_BYTES = 64


class PageEdit(NamedTuple):
    """A stored page that a batch has replaced or cut."""

    old: Page
    new: Page | None
    """None if a trim has left nothing. The history is then hidden until the edit's new text arrives."""
    time: int | None
    """When its own text changed. None if it is the same, or has only lost template or quotations."""


class VersionUpdate:
    """Use it under the node's lock."""

    def __init__(self, node: NodeWriter, store: VersionStore | None = None) -> None:
        self._node, self._store = node, store or node.pages.version_store() or VersionStore()
        self._rules, self._swept_at = self._store.rules, self._store.swept_at
        self._changed: dict[int, EncodedRecord | None] = {}
        self._merges_all = False

    @property
    def is_in_use(self) -> bool:
        return any(rule.days for rule in self._rules.values())

    @property
    def has_changes(self) -> bool:
        return bool(self._changed or self._merges_all)

    def set_rules(self, told: Iterable[SiteHistory], sites: tuple[str, ...], now: int) -> None:
        """Once a day, and when a rule changes, drop what has expired and rewrite every file."""
        rules = self._rules.copy()
        for each in told:
            if (
                covers(sites, each.host)
                and 0 <= each.days <= MAX_DAYS
                and len(rules) < MAX_RULES + (each.host in rules)
            ):
                days = each.days if each.HasField("days") else rule_for(self._rules, f"://{each.host}").days
                rules[each.host] = HistoryRule(days, each.public and days > 0)
        if rules == self._rules and abs(now - self._swept_at) < DAY:
            return
        self._rules, self._swept_at, self._merges_all = rules, now, True
        for key, entry in self._store.entries():
            rule, record = rule_for(rules, entry.url), self._record(key)
            if not rule.days:
                self._changed[key] = None
            elif record and record.versions and record.versions[-1].until <= rule.horizon(now):
                record.versions = [each for each in record.versions if each.until > rule.horizon(now)]
                self._put(key, record)

    def keep(self, edits: Mapping[int, PageEdit], blocks: Blocks, sites: tuple[str, ...]) -> None:
        for key, (old, new, time) in edits.items():
            if not rule_for(self._rules, old.url).days or (time is None and (new or old).seen_at == old.seen_at):
                continue
            record = self._record(key) or PageRecord(old.url, old.seen_at, old.seen_at)
            live = record.live_version(old.seen_at)
            record.seen_at, record.since, record.trimmed = new.seen_at if new else -1, live.since, live.trimmed
            if time is not None:
                record.since, record.trimmed = max(time, live.since + 1), old.seen_at == record.seen_at < time
                if version_block(old.url, live.since) not in blocks.versions:
                    record.add(StoredVersion(live.since, record.since, live.trimmed), old)
            self._put(key, record, old.links)
        # What a page loses may stay quoted only under the same rule that keeps it in that page's own history.
        keeping = {rule for rule in self._rules.values() if rule.days}
        for key, (old, new, time) in edits.items():
            if time is not None and {rule := rule_for(self._rules, old.url)} != keeping:
                self._cut_quotes({key: [old]}, [new] if new else [], sites, spared=rule)

    def withdraw(self, pages: Mapping[int, PageLocation | None], sites: tuple[str, ...] = EVERY_SITE) -> None:
        """These pages have left, so their history leaves, and so does what old versions quote of any of it."""
        if not self.is_in_use:
            return
        lost: dict[int, Iterable[Page]] = {}
        for key, location in pages.items():
            record = self._record(key)
            if record and not covers(sites, host_of(record.url)):
                continue
            if record:
                self._changed[key] = None
            lost[key] = _every_version(location, record)
        self._cut_quotes(lost, [], sites)

    def enforce(self, blocks: Blocks, leaving: Mapping[int, PageLocation], *, has_room: bool) -> int:
        """Count the single versions that were taken out. Without room, a record that changes leaves whole."""
        self.withdraw({key: None for key, entry in self._store.entries() if entry.url in blocks} | dict(leaving))
        count = 0
        for block in sorted(blocks.versions):
            rest, _, since = block.pattern.rpartition("@")
            record = self._record(key := page_key(f"://{rest}"))
            if record and any(each.since == int(since) for each in record.versions):
                live = self._node.pages.locate({key}).get(key)
                self._cut_quotes({key: [record.page(int(since))]}, list(_every_version(live, None)), EVERY_SITE)
                record.rewrite(pair for pair in record.pages() if pair[0].since != int(since))
                self._put(key, record)
                count += 1
        if not has_room:
            self._changed = dict.fromkeys(self._changed)
        return count

    def commit_whole(self) -> None:
        """Leave one file, with no text that has been dropped."""
        if self._store.files or self._node.pages.version_names():
            self._merges_all, change = True, Change()
            with self.written(change):
                self._node.commit(change, Event())

    @contextmanager
    def written(self, change: Change, *, merging: bool = True) -> Iterator[None]:
        """Put the update into `change`, which the block commits. A takedown merges nothing, to need little room."""
        if not self.has_changes:
            yield
            return
        kept, keys = list(self._store.files), set(self._changed)
        size = sum(_ENTRY_BYTES + len(each.data if each else b"") for each in self._changed.values())
        while kept and (self._merges_all or (merging and len(kept[-1].buffer) <= MERGE_RATIO * size)):
            size += len(kept[-1].buffer)
            keys.update(kept.pop().directory.entries)
        records = ((key, record) for key in sorted(keys) if (record := self._encoded(key)) or kept)
        with self._node.draft(".versions") as name:
            with self._node.storage.writing(name) as write:
                write_file(write, self._rules, self._swept_at, records)
            change.versions = [*self._node.pages.version_names()[: len(kept)], name]
            yield

    def _cut_quotes(
        self,
        lost: Mapping[int, Iterable[Page]],
        remaining: list[Page],
        sites: tuple[str, ...],
        spared: HistoryRule | None = None,
    ) -> None:
        sources = {link_key(key): pages for key, pages in lost.items()}

        @cache
        def loss(link: int) -> LostText | None:
            joined = None
            for each in filter(None, (lost_text(page, remaining) for page in sources[link])):
                joined = joined.joined(each, _MAX_LOST_RUNS) if joined else each
            return joined

        for key in self._linking_to(sources.keys()):
            record = self._record(key)
            if not record or not covers(sites, host_of(record.url)) or rule_for(self._rules, record.url) == spared:
                continue
            links = sources.keys() & set(self._links(key))
            losses = {link: found for link in links if link != link_key(key) and (found := loss(link))}
            if losses and any(cut_quotes(page, key, losses) is not page for _, page in record.pages()):
                record.rewrite((version, cut_quotes(page, key, losses)) for version, page in record.pages())
                self._put(key, record)

    def _linking_to(self, targets: Collection[int]) -> list[int]:
        wanted = set(targets)
        files = [file.directory.entries for file in self._store.files if not wanted.isdisjoint(file.links)]
        tables: list[Mapping[int, object]] = [*files, self._changed]
        links = ((key, getattr(entry, "links", b"")) for table in tables for key, entry in table.items())
        return sorted({key for key, packed in links if not wanted.isdisjoint(array("Q", packed))}) if wanted else []

    def _encoded(self, key: int) -> EncodedRecord | None:
        return self._changed[key] if key in self._changed else self._store.encoded(key)

    def _record(self, key: int) -> PageRecord | None:
        encoded = self._encoded(key)
        return msgspec.msgpack.decode(encoded.data, type=PageRecord) if encoded else None

    def _links(self, key: int) -> "array[int]":
        encoded = self._encoded(key)
        return array("Q", encoded.links if encoded else b"")

    def _put(self, key: int, record: PageRecord, new_links: Iterable[int] = ()) -> None:
        links = array("Q", sorted({*self._links(key), *new_links}) if record.versions else [])
        self._changed[key] = EncodedRecord(record.url, links.tobytes(), msgspec.msgpack.encode(record))


def _every_version(live: PageLocation | None, record: PageRecord | None) -> Iterator[Page]:
    if live:
        yield live.owner.segment.page(live.number)
    if record:
        yield from (page for _, page in record.pages())
