"""Answers "why is this page not in the results?" from the ledger."""

import sqlite3
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import ada_url

from gateway_indexer.admission.case import Cases
from gateway_indexer.admission.scope import Scope
from gateway_indexer.admission.verdicts import VERDICTS
from gateway_indexer.change.ledger import Entry, read_entry
from repository.errors import Error

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Answer:
    url: str
    indexed: bool
    confirmed: str | None
    """When an anonymous visit last showed that the indexed text is current."""
    last_seen: str | None
    verdict: str
    detail: str | None
    meaning: str
    remedy: str | None


def explain(db: sqlite3.Connection, scope: Scope, typed: str) -> Answer:
    """`typed` is read as a browser's address bar would read it."""
    typed = typed.strip().partition("#")[0]
    try:
        url = ada_url.normalize_url(typed if "://" in typed else f"http://{typed}")
    except ValueError:
        raise Error(f"{typed} is not a URL") from None
    address = Cases(scope).address(url)
    # Nothing is kept about a URL that is refused for its form or its host, so those rules are asked afresh.
    entry = (read_entry(db, address.key) if address.url else None) or Entry(verdict=address.fault or "never_seen")
    meaning, remedy = VERDICTS[entry.verdict]
    if entry.url and not entry.extractor:
        remedy = "The repository may have lost or replaced this version. The next anonymous visit sends it again."
    elif entry.url and remedy:
        meaning, remedy = f"{meaning} The version from an earlier visit stays in the index.", ""
    return Answer(
        url=entry.url or address.url or url,
        indexed=entry.url is not None,
        confirmed=_time(entry.decided_at) if entry.url else None,
        last_seen=_time(entry.seen_at) if address.url and entry.verdict != "never_seen" else None,
        verdict=entry.verdict,
        detail=entry.detail or None,
        meaning=meaning,
        remedy=remedy or None,
    )


def _time(microseconds: int) -> str:
    return f"{_EPOCH + timedelta(microseconds=microseconds):%Y-%m-%dT%H:%M:%SZ}"
