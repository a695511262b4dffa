"""Which pages a site has published: by a link from an indexed page, a redirect from a listed URL, or a sitemap."""

from __future__ import annotations

import sqlite3
from array import array
from collections.abc import Iterable, Iterator

from gateway_indexer.state.keys import host_key, signed, unsigned
from repository.codec.key_counter import KeyCounter

MAX_SITEMAPS_A_HOST = 2000
_MOST_ENTRIES_COMPARED = 5000

_SCHEMA = """
CREATE TABLE IF NOT EXISTS links (source INTEGER PRIMARY KEY, targets BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS doubted (source INTEGER PRIMARY KEY, target INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS linked (target INTEGER PRIMARY KEY, sources INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS sitemaps (
    key INTEGER PRIMARY KEY, host INTEGER NOT NULL, seen_at INTEGER NOT NULL, entries BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS sitemaps_by_host ON sitemaps (host, seen_at);
CREATE TABLE IF NOT EXISTS mapped (target INTEGER PRIMARY KEY, sources INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS sitemap_dates (target INTEGER PRIMARY KEY, date INTEGER NOT NULL);
"""


class _Counts:
    """How many sources name each page. Changes gather in memory, since most pages repeat the same links."""

    def __init__(self, db: sqlite3.Connection, table: str) -> None:
        self._db, self._table = db, table
        self.changes = KeyCounter()

    def __contains__(self, key: int) -> bool:
        row = self._db.execute(f"SELECT sources FROM {self._table} WHERE target = ?", (signed(key),)).fetchone()
        return bool((row[0] if row else 0) + self.changes.get(key) > 0)

    def replace(self, before: array[int], after: array[int]) -> list[int]:
        """Gives the pages that may have had no source until now."""
        named = self.changes.add_all(after, 1)
        self.changes.add_all(before, -1)
        return named

    def write(self) -> None:
        changes = sorted((signed(key), change) for key, change in self.changes.items() if change)
        self._db.executemany(
            f"INSERT INTO {self._table} VALUES (?1, ?2) ON CONFLICT DO UPDATE SET sources = sources + ?2", changes
        )
        self._db.executemany(
            f"DELETE FROM {self._table} WHERE target = ? AND sources <= 0",
            ((key,) for key, change in changes if change < 0),
        )


class Listings:
    """Changes show at once, and reach the database when `write` is called in a transaction and `written` after it."""

    def __init__(self, db: sqlite3.Connection) -> None:
        db.executescript(_SCHEMA)
        self._db = db
        self._linked, self._mapped = _Counts(db, "linked"), _Counts(db, "mapped")
        self._links: dict[int, array[int]] = {}
        self._unconfirmed = {
            unsigned(source): unsigned(target) for source, target in db.execute("SELECT * FROM doubted")
        }
        self._changed_unconfirmed: set[int] = set()
        self._sitemaps: dict[int, tuple[int, int, array[int]]] = {}
        self._dates: dict[int, int] = {}
        self._has_dates = bool(db.execute("SELECT 1 FROM sitemap_dates LIMIT 1").fetchone())

    @property
    def unwritten(self) -> int:
        return len(self._linked.changes) + len(self._mapped.changes) + len(self._changed_unconfirmed) + len(self._dates)

    def is_linked(self, key: int) -> bool:
        return key in self._linked

    def in_sitemap(self, key: int) -> bool:
        return key in self._mapped

    def count_in_sitemaps(self, host: str) -> int:
        """The pages in the host's stored sitemaps. On a very large site, one that is in two of them counts twice."""
        query, key = "SELECT total(length(entries)) / 8 FROM sitemaps WHERE host = ?", (host_key(host),)
        if 0 < (total := int(self._db.execute(query, key).fetchone()[0])) <= _MOST_ENTRIES_COMPARED:
            rows = self._db.execute("SELECT entries FROM sitemaps WHERE host = ?", key)
            total = len(set().union(*(array("Q", entries) for (entries,) in rows)))
        # The entries of a sitemap index are sitemaps, and no pages.
        children = self._db.execute("SELECT count(*) FROM sitemaps JOIN mapped ON target = key WHERE host = ?", key)
        return max(total - int(children.fetchone()[0]), 0)

    def sitemap_date(self, key: int) -> int:
        """When a sitemap says that the page last changed, or 0."""
        if not self._has_dates:
            return 0
        row = self._db.execute("SELECT date FROM sitemap_dates WHERE target = ?", (signed(key),)).fetchone()
        return self._dates.get(key, row[0] if row else 0)

    def links(self, source: int) -> array[int]:
        links = self._links.get(source)
        return self._stored("SELECT targets FROM links WHERE source = ?", source) if links is None else links

    def links_to(self, targets: set[int]) -> Iterator[list[tuple[int, int]]]:
        """The stored links to these pages, as source and target. Each step reads the links of a few pages."""
        query, start = "SELECT source, targets FROM links WHERE source >= ? ORDER BY source LIMIT 500", -(1 << 63)
        while rows := self._db.execute(query, (start,)).fetchall():
            yield [(unsigned(key), target) for key, links in rows for target in targets.intersection(array("Q", links))]
            start = rows[-1][0] + 1

    def sitemap_entries(self, key: int) -> array[int]:
        if key in self._sitemaps:
            return self._sitemaps[key][2]
        return self._stored("SELECT entries FROM sitemaps WHERE key = ?", key)

    def unconfirmed_link(self, source: int) -> int:
        """The target of a link that does not count yet, or 0."""
        return self._unconfirmed.get(source, 0)

    def set_links(self, source: int, targets: Iterable[int], unconfirmed: int = 0) -> list[int]:
        """Gives those of the targets that may have had no link until now."""
        if self._unconfirmed.pop(source, 0) != unconfirmed:
            self._changed_unconfirmed.add(source)
        if unconfirmed:
            self._unconfirmed[source] = unconfirmed
        before, after = self.links(source), array("Q", targets)
        if after == before:
            return []
        self._links[source] = after
        return self._linked.replace(before, after)

    def set_sitemap(self, key: int, host: str, time: int, entries: array[int], dates: Iterable[int] = ()) -> bool:
        """Replace a sitemap's entries, unless a later version is known or the host has too many. Say which."""
        row = self._db.execute("SELECT seen_at FROM sitemaps WHERE key = ?", (signed(key),)).fetchone()
        seen_at = self._sitemaps[key][1] if key in self._sitemaps else row[0] if row else time
        before = self.sitemap_entries(key)
        (count,) = self._db.execute("SELECT count(*) FROM sitemaps WHERE host = ?", (host_key(host),)).fetchone()
        if seen_at > time or (not row and count >= MAX_SITEMAPS_A_HOST):
            return False
        self._sitemaps[key] = (host_key(host), time, entries)
        if entries != before:
            self._mapped.replace(before, entries)
            self._dates |= dict.fromkeys(set(before).difference(entries), 0)
        self._dates |= {target: date for target, date in zip(entries, dates, strict=False) if date}
        self._has_dates |= any(dates)
        return True

    def drop_sitemaps(self, host: str, seen_before: int) -> None:
        query = "SELECT key FROM sitemaps WHERE host = ? AND seen_at < ?"
        for (key,) in self._db.execute(query, (host_key(host), seen_before)).fetchall():
            self.set_sitemap(unsigned(key), host, seen_before, array("Q"))

    def write(self) -> None:
        db = self._db
        for source, targets in self._links.items():
            if targets:
                db.execute("INSERT OR REPLACE INTO links VALUES (?, ?)", (signed(source), targets))
            else:
                db.execute("DELETE FROM links WHERE source = ?", (signed(source),))
        for source in self._changed_unconfirmed:
            if target := self._unconfirmed.get(source):
                db.execute("INSERT OR REPLACE INTO doubted VALUES (?, ?)", (signed(source), signed(target)))
            else:
                db.execute("DELETE FROM doubted WHERE source = ?", (signed(source),))
        for key, (host, time, entries) in self._sitemaps.items():
            if entries:
                db.execute("INSERT OR REPLACE INTO sitemaps VALUES (?, ?, ?, ?)", (signed(key), host, time, entries))
            else:
                db.execute("DELETE FROM sitemaps WHERE key = ?", (signed(key),))
        dates = sorted((signed(target), date) for target, date in self._dates.items())
        db.executemany("DELETE FROM sitemap_dates WHERE target = ?1 AND date != ?2", dates)
        db.executemany("INSERT OR IGNORE INTO sitemap_dates VALUES (?, ?)", (row for row in dates if row[1]))
        self._linked.write()
        self._mapped.write()

    def written(self) -> None:
        for changes in (
            self._links,
            self._changed_unconfirmed,
            self._sitemaps,
            self._linked.changes,
            self._mapped.changes,
        ):
            changes.clear()
        self._dates.clear()

    def _stored(self, query: str, key: int) -> array[int]:
        row = self._db.execute(query, (signed(key),)).fetchone()
        return array("Q", row[0] if row else b"")
