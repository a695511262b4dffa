# cython: nonecheck=True, auto_pickle=False, binding=False
"""Each host's robots.txt, as last seen."""

import codecs
import re
import sqlite3
from collections.abc import Iterable, Iterator

from protego import Protego

from gateway_indexer.admission.directives import AGENT
from gateway_indexer.admission.observation import PageAddress
from gateway_indexer.state.database import transaction
from gateway_indexer.state.keys import host_key

MAX_ROBOTS_BYTES = 512 << 10
"""RFC 9309 asks for at least 500 KiB."""
MAX_HOSTS = 50_000
MAX_PARSED_BYTES = 2 << 20
"""Of text. Parsed, it takes some twenty times as much."""
MAX_REMEMBERED_ANSWERS = 30_000
_HOST_BYTES = 64

_SCHEMA = """
CREATE TABLE IF NOT EXISTS robots (host INTEGER PRIMARY KEY, seen_at INTEGER NOT NULL, text TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS sweeps (host TEXT PRIMARY KEY);
"""
_AGENT_LINE = re.compile(r"\s*user[-\s]*agent[\s:]+(\*(?![^\s#])|[\w-]*)", re.IGNORECASE)
_RULE_LINE = re.compile(r"\s*(dis+a|dia?sl?a|a)l+[oa]w", re.IGNORECASE)
"""With the misspellings that Protego takes."""


class RobotsFiles:
    def __init__(self, db: sqlite3.Connection) -> None:
        db.executescript(_SCHEMA)
        self._db = db
        self.unapplied = {host for (host,) in db.execute("SELECT host FROM sweeps")}
        """The hosts whose rules have changed, until the removals that follow are spooled."""
        (self._count,) = db.execute("SELECT count(*) FROM robots").fetchone()
        self._parsed: dict[str, Protego | None] = {}
        self._parsed_bytes = 0
        self._naming_us: set[str] = set()
        self._answers: dict[int, bool] = {}

    def knows(self, host: str) -> bool:
        return self._rules(host) is not None

    def forbids(self, address: PageAddress) -> bool:
        # Each page is asked about more than once, and an answer takes time in proportion to the file.
        if (answer := self._answers.get(address.key)) is None:
            if (rules := self._rules(address.host)) is None:
                return False
            if len(self._answers) >= MAX_REMEMBERED_ANSWERS:
                self._answers.clear()
            answer = self._answers[address.key] = not rules.can_fetch(address.url, AGENT)
        return answer

    def names_us(self, host: str) -> bool:
        """Whether the rules are meant for us, and not for every crawler."""
        return self._rules(host) is not None and host in self._naming_us

    def sitemaps(self, host: str) -> list[str]:
        rules = self._rules(host)
        return [] if rules is None else list(rules.sitemaps)

    def crawl_delay(self, host: str) -> float:
        """In seconds."""
        rules = self._rules(host)
        return (rules and rules.crawl_delay(AGENT)) or 0.0

    def learn(self, host: str, body: bytes, time: int) -> bool:
        """Store a file, in the caller's transaction, unless a later one is known. Say whether the rules changed."""
        is_wide = body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = body[:MAX_ROBOTS_BYTES].decode("utf-16" if is_wide else "utf-8-sig", "replace")
        if len(body) > MAX_ROBOTS_BYTES:  # Half a line could allow more than the whole line does.
            text = text[: max(map(text.rfind, "\r\n")) + 1]
        seen_at, before = self._row(host) or (time, None)
        if seen_at > time:
            return False
        if before is None:
            self._make_room()
        self._db.execute("INSERT OR REPLACE INTO robots VALUES (?, ?, ?)", (host_key(host), time, text))
        if text != before:
            self._parsed.pop(host, None)
            if before is not None:
                self._answers.clear()
        return text != (before or "")

    def mark_unapplied(self, host: str) -> None:
        """Call it in the transaction that stores the new rules."""
        self._db.execute("INSERT OR IGNORE INTO sweeps VALUES (?)", (host,))
        self.unapplied.add(host)

    def mark_applied(self, hosts: set[str]) -> None:
        with transaction(self._db):
            self._db.executemany("DELETE FROM sweeps WHERE host = ?", ((host,) for host in hosts))
        self.unapplied -= hosts

    def _make_room(self) -> None:
        if self._count >= MAX_HOSTS:
            oldest = "SELECT host FROM robots ORDER BY seen_at LIMIT ?"
            self._count -= self._db.execute(f"DELETE FROM robots WHERE host IN ({oldest})", (MAX_HOSTS // 10,)).rowcount
            self._parsed.clear()
            self._answers.clear()
        self._count += 1

    def _row(self, host: str) -> tuple[int, str] | None:
        row = self._db.execute("SELECT seen_at, text FROM robots WHERE host = ?", (host_key(host),)).fetchone()
        return (row[0], row[1]) if row else None

    def _rules(self, host: str) -> Protego | None:
        if host not in self._parsed:
            if self._parsed_bytes > MAX_PARSED_BYTES:
                self._parsed.clear()
                self._naming_us.clear()
                self._parsed_bytes = 0
            row = self._row(host)
            self._parsed[host] = _parse(row[1]) if row else None
            agents = filter(None, map(_AGENT_LINE.match, row[1].splitlines() if row else ()))
            self._naming_us.discard(host)
            self._naming_us.update(host for named in agents if named[1].lower() == AGENT)
            self._parsed_bytes += _HOST_BYTES + (len(row[1]) if row else 0)
        return self._parsed[host]


def _parse(text: str) -> Protego:
    return Protego.parse("\n".join(_regrouped(text.splitlines())))


def _regrouped(lines: Iterable[str]) -> Iterator[str]:
    """The lines, written so that Protego finds the groups of RFC 9309, where only a rule ends a list of agents.

    It would end one at `Crawl-delay` too, copy a group's rules for each agent, and take the start of our name for our
    name. A delay still holds only for the agents above it.
    """
    agents: dict[str, object] = {}
    has_rules = False
    for line in lines:
        if named := _AGENT_LINE.match(line):
            agents = {} if has_rules else agents
            agents[named[1].lower() if named[1].lower() in ("*", AGENT) else "another"], has_rules = None, False
            yield from (f"User-agent: {agent}" for agent in agents)
        else:
            has_rules = has_rules or bool(_RULE_LINE.match(line))
            yield line
