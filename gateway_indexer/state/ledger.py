# cython: nonecheck=True, auto_pickle=False, annotation_typing=False
"""What the gateway knows of each URL. A URL that is not indexed is known by its key alone."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from operator import attrgetter, itemgetter
from typing import Any

from msgspec import json

from gateway_indexer.state.keys import signed, unsigned

MAX_CACHED_ENTRIES = 8192
MAX_UNINDEXED_ENTRIES = 250_000

_SCHEMA = """
CREATE TABLE IF NOT EXISTS ledger (
    key INTEGER PRIMARY KEY, url TEXT, host TEXT, verdict TEXT, detail TEXT,
    seen_at INTEGER, decided_at INTEGER, sent_at INTEGER, edited_at INTEGER,
    extractor INTEGER, coded_hash INTEGER, body_hash INTEGER, content_hash INTEGER, etag TEXT, last_modified TEXT,
    is_broken INTEGER, is_denied INTEGER, tags TEXT,
    language TEXT, is_withheld INTEGER, is_published INTEGER, expires_at INTEGER);
CREATE INDEX IF NOT EXISTS ledger_by_host ON ledger (host);
CREATE INDEX IF NOT EXISTS ledger_by_expiry ON ledger (expires_at) WHERE expires_at > 0;
"""


@dataclass
class Entry:
    """Times are capture times, in microseconds."""

    url: str | None = None
    """Set while the page is indexed, as is `host`."""
    host: str | None = None
    verdict: str = ""
    """What became of the latest telling exchange."""
    detail: str = ""
    seen_at: int = 0
    decided_at: int = 0
    """When an exchange last admitted, confirmed or removed the page. Anything older is ignored."""
    sent_at: int = 0
    """The time that the last version or removal was sent with."""
    edited_at: int = 0
    """When a new version last replaced an older one."""
    extractor: int = 0
    """The version that made the hashes; 0 if the repository may not hold what they describe."""
    coded_hash: int = 0
    body_hash: int = 0
    content_hash: int = 0
    etag: str = ""
    last_modified: str = ""
    is_broken: bool = False
    """The repository was last told that the URL gives 404 or 410."""
    is_denied: bool = False
    """A stranger was turned away with 401 or 403, or redirected from the indexed page, and it has stayed out since."""
    tags: str = ""
    """Its publisher's, with spaces between. They go with every version, whatever its source."""
    language: str = ""
    """Of the indexed version."""
    is_withheld: bool = False
    """The site's public address did not give us the page that its server gave a stranger."""
    is_published: bool = False
    """The indexed text is the publisher's own, and the server need not give it."""
    expires_at: int = 0
    """The indexed version's `unavailable_after`, or 0."""


_COLUMNS = [field.name for field in fields(Entry)]
_row_of = attrgetter(*_COLUMNS)
# As one JSON text, since `sqlite3` gives up the GIL and takes a lock for each value that it fetches.
_SELECT = (
    f"SELECT json_group_array(json_array({', '.join(_COLUMNS)}, ledger.key))"
    " FROM json_each(?) AS wanted CROSS JOIN ledger ON ledger.key = wanted.value"
)
_UPDATE_TIMES = "UPDATE ledger SET seen_at = ?2, decided_at = ?3 WHERE key = ?1"
_UPSERT = f"INSERT OR REPLACE INTO ledger (key, {', '.join(_COLUMNS)}) VALUES (?{', ?' * len(_COLUMNS)})"


def read_entry(db: sqlite3.Connection, key: int) -> Entry | None:
    """For a reader, which cannot migrate the state and so may meet other columns."""
    cursor = db.execute("SELECT * FROM ledger WHERE key = ?", (signed(key),))
    named = zip((column[0] for column in cursor.description), cursor.fetchone() or (), strict=False)
    values = {name: value for name, value in named if name in _COLUMNS}
    return Entry(**values) if values else None


class Ledger:
    """Changes show at once. `seal` sets those so far aside; `write` stores them in a transaction, `written` follows."""

    def __init__(self, db: sqlite3.Connection) -> None:
        db.executescript(_SCHEMA)
        self._db = db
        self._cache: dict[int, Entry] = {}
        self._latest_key: int | None = None
        """An exchange has its entry asked for many times in a row, so the latest is kept at hand."""
        self._changed: dict[int, Entry] = {}
        self._sealed: dict[int, Entry] = {}
        self._edited: set[int] = set()
        """The changed entries of which more than the times may have changed."""
        self._sealed_times: dict[int, tuple[int, int, int]] = {}
        self._names: dict[Any, Any] = {}
        self._new: dict[str, list[int]] = {}
        self._sealed_new: dict[str, list[int]] = {}
        counts = "SELECT host, count(*) FROM ledger WHERE host IS NOT NULL GROUP BY host"
        self.pages: Counter[str] = Counter(dict(db.execute(counts).fetchall()))
        """How many pages each host has in the index."""
        self._rows = self._count_rows()

    @property
    def unwritten(self) -> int:
        return len(self._changed)

    def get(self, key: int) -> Entry:
        """The entry, to read. It is blank for a URL that was never seen."""
        if key is not self._latest_key:
            entry: Entry | None = self._changed.get(key)
            is_changed = entry is not None
            if entry is None and (entry := self._cache.get(key)) is None:
                self.load([key])
                entry = self._cache[key]
            self._latest_key, self._latest, self._is_latest_changed = key, entry, is_changed
        return self._latest

    def load(self, keys: list[int]) -> None:
        """Bring entries into memory with one read, ahead of `get` and `edit`."""
        missing = {key for key in keys if key not in self._changed and key not in self._cache}
        if not missing:
            return
        if len(self._cache) + len(missing) > MAX_CACHED_ENTRIES:
            self._clear_cache()
            missing = {key for key in keys if key not in self._changed}
        (text,) = self._db.execute(_SELECT, (json.encode(sorted(map(signed, missing))).decode(),)).fetchone()
        rows = {unsigned(row.pop()): row for row in json.decode(text)}
        for key in missing:
            self._cache[key] = self._entry_from(key, rows.get(key))

    def edit(self, key: int) -> Entry:
        """The entry, to change."""
        self._edited.add(key)
        return self.edit_times(key)

    def edit_times(self, key: int) -> Entry:
        """The entry, to change `seen_at` and `decided_at` alone. Most visits change no more, and cost less so."""
        entry = self.get(key)
        if not self._is_latest_changed:
            self._changed[key], self._is_latest_changed = entry, True
            if not entry.verdict:
                self._rows += 1
                self._edited.add(key)
        return entry

    def set_indexed(self, key: int, url: str | None, host: str | None) -> None:
        entry = self.edit(key)
        if entry.host:
            self.pages[entry.host] -= 1
        if host:
            self.pages[host] += 1
            self._new.setdefault(host, []).append(key)
        entry.url, entry.host = url, host

    def some_languages(self, host: str) -> list[str]:
        """Those of a sample of the host's stored pages."""
        rows = self._db.execute("SELECT language FROM ledger WHERE host = ? LIMIT 200", (host,))
        return [language for (language,) in rows if language]

    def expiries(self) -> list[tuple[int, int]]:
        """The time and the key of each stored page that has an `expires_at`, soonest first."""
        rows = self._db.execute("SELECT expires_at, key FROM ledger WHERE expires_at > 0")
        return sorted((time, unsigned(key)) for time, key in rows)

    def indexed_keys(self, host: str) -> Iterator[int]:
        """The host's indexed pages. The ledger may change between two of them, so some may come twice or have left."""
        yield from [*self._sealed_new.get(host, ()), *self._new.get(host, ())]
        query, start = "SELECT key FROM ledger WHERE host = ? AND key >= ? ORDER BY key LIMIT 500", -(1 << 63)
        while rows := self._db.execute(query, (host, start)).fetchall():
            yield from (unsigned(key) for (key,) in rows)
            start = rows[-1][0] + 1

    def forget(self, keys: Iterable[int] | None) -> None:
        """Doubt that the repository holds these pages, or any at all. Call it in a transaction."""
        if keys is None:
            self._db.execute("UPDATE ledger SET extractor = 0 WHERE extractor != 0")
            keys = [*self._cache, *self._changed, *self._sealed]
        else:
            keys = list(keys)
            self._db.executemany("UPDATE ledger SET extractor = 0 WHERE key = ?", ((signed(key),) for key in keys))
        self._edited.update(self._changed)
        for entries in (self._cache, self._changed, self._sealed):
            for key in entries.keys() & keys:
                entries[key].extractor = 0

    def rewind(self, now: int) -> None:
        """Bring the times in memory back to `now`. `sent_at` stays, so that the next change is still the later one."""
        self._clear_cache()
        for entry in (*self._changed.values(), *self._sealed.values()):
            entry.seen_at, entry.decided_at = min(entry.seen_at, now), min(entry.decided_at, now)
        for key, (row, seen_at, decided_at) in self._sealed_times.items():
            self._sealed_times[key] = row, min(seen_at, now), min(decided_at, now)

    def prune(self) -> list[int]:
        """Past the limit, drop the entries of unindexed URLs that were seen longest ago. Gives their keys."""
        if self._rows - self.pages.total() <= MAX_UNINDEXED_ENTRIES:
            return []
        oldest = "SELECT key FROM ledger WHERE host IS NULL ORDER BY seen_at DESC LIMIT -1 OFFSET ?"
        query = f"DELETE FROM ledger WHERE key IN ({oldest}) RETURNING key"
        dropped = [unsigned(key) for (key,) in self._db.execute(query, (MAX_UNINDEXED_ENTRIES * 9 // 10,))]
        self._rows = self._count_rows()
        self._clear_cache()
        self._edited.update(self._changed)
        return dropped

    def seal(self) -> None:
        self._sealed, self._sealed_times = {}, {}
        for key, entry in self._changed.items():
            if key in self._edited:
                self._sealed[key] = Entry(*_row_of(entry))
            else:
                self._sealed_times[key] = signed(key), entry.seen_at, entry.decided_at
        self._changed.clear()
        self._latest_key = None
        self._edited.clear()
        self._sealed_new, self._new = self._new, {}

    def write(self) -> None:
        self._db.executemany(_UPSERT, sorted((signed(key), *_row_of(entry)) for key, entry in self._sealed.items()))
        self._db.executemany(_UPDATE_TIMES, sorted(self._sealed_times.values(), key=itemgetter(0)))

    def written(self) -> None:
        self._sealed, self._sealed_times, self._sealed_new = {}, {}, {}

    def _clear_cache(self) -> None:
        self._cache.clear()
        self._names.clear()
        self._latest_key = None

    def _entry_from(self, key: int, row: list[Any] | None) -> Entry:
        """The stored row, with whatever is sealed and not yet written."""
        if sealed := self._sealed.get(key):
            return Entry(*_row_of(sealed))
        if row is None:
            return Entry()
        entry = Entry(*row)
        if times := self._sealed_times.get(key):
            _, entry.seen_at, entry.decided_at = times
        share = self._names.setdefault  # Many entries have the same.
        entry.host, entry.verdict = share(entry.host, entry.host), share(entry.verdict, entry.verdict)
        entry.language = share(entry.language, entry.language)
        return entry

    def _count_rows(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM ledger").fetchone()[0])
