"""Each host's robots.txt, as last seen."""

import sqlite3
from functools import lru_cache

from protego import Protego

from gateway_indexer.admission.directives import AGENT

MAX_ROBOTS_BYTES = 512 << 10
"""RFC 9309 asks for at least 500 KiB."""
MAX_HOSTS = 50_000
_PARSED_HOSTS = 1024

_SCHEMA = """
CREATE TABLE IF NOT EXISTS robots (host TEXT PRIMARY KEY, seen_at INTEGER NOT NULL, text TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS robots_by_age ON robots (seen_at);
"""


class RobotsFiles:
    def __init__(self, db: sqlite3.Connection) -> None:
        db.executescript(_SCHEMA)
        self._db = db
        self._parsed = lru_cache(_PARSED_HOSTS)(self._parse)

    def knows(self, host: str) -> bool:
        return self._parsed(host) is not None

    def forbids(self, host: str, url: str) -> bool:
        rules = self._parsed(host)
        return rules is not None and not rules.can_fetch(url, AGENT)

    def sitemaps(self, host: str) -> list[str]:
        rules = self._parsed(host)
        return [] if rules is None else list(rules.sitemaps)

    def learn(self, host: str, body: bytes, time: int) -> bool:
        """Store a file, in the caller's transaction, unless a later one is known. Say whether the rules changed."""
        if len(body) > MAX_ROBOTS_BYTES:  # Half a line could allow more than the whole line does.
            body = body[:MAX_ROBOTS_BYTES].rpartition(b"\n")[0]
        text = body.decode("utf-8-sig", "replace")
        seen_at, before = self._row(host) or (time, None)
        if time < seen_at:
            return False
        self._db.execute("INSERT OR REPLACE INTO robots VALUES (?, ?, ?)", (host, time, text))
        if before is None:
            oldest = "SELECT rowid FROM robots ORDER BY seen_at DESC LIMIT -1 OFFSET ?"
            self._db.execute(f"DELETE FROM robots WHERE rowid IN ({oldest})", (MAX_HOSTS,))
        if text != before:
            self._parsed.cache_clear()
        return text != before

    def _row(self, host: str) -> tuple[int, str] | None:
        row = self._db.execute("SELECT seen_at, text FROM robots WHERE host = ?", (host,)).fetchone()
        return (row[0], row[1]) if row else None

    def _parse(self, host: str) -> Protego | None:
        row = self._row(host)
        return Protego.parse(row[1]) if row else None
