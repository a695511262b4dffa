"""Reading a node's past: one page's versions, the node as it was, and every version for an export.

Only a live page has a past. `public_only` is for a caller without the admin right.
"""

from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from weakref import ref

from repository.access.grants import DeniedError
from repository.errors import Error, NotFoundError
from repository.index.arrival import read_clock
from repository.ingest.rewriting import Rewrite, invert_rewrites
from repository.model import MAX_URL_BYTES, Page, page_key
from repository.runtime.times import read_time
from repository.search.export import ExportCursor, exported_page
from repository.search.model import ExportedPage, QueryError
from repository.search.searcher import title_and_body
from repository.search.snapshot import LiveSegment, Snapshot
from repository.text.canonical import canonical_url
from repository.versions.model import HistoryRequest, PageHistory, PageVersion
from repository.versions.record import PageRecord
from repository.versions.store import HistoryRule, VersionStore, rule_for

MAX_PAST_TEXT_BYTES = 256 << 20
"""Of the old versions that one search inverts on a node."""


def page_history(snapshot: Snapshot, request: HistoryRequest, *, public_only: bool) -> PageHistory | None:
    try:
        key = page_key(canonical_url(request.url[: MAX_URL_BYTES + 1].encode(errors="replace").decode()))
    except ValueError:
        return None
    place = snapshot.find(key)
    live = place[0].segment.page(place[1]) if place else None
    store = snapshot.versions
    if not (live and store and _is_open(rule := rule_for(store.rules, live.url), public_only)):
        return None
    record = _unexpired(store, key, rule) or PageRecord(live.url, live.seen_at, live.seen_at)
    stored = [*reversed(record.versions), record.live_version(live.seen_at)]
    versions = [PageVersion(each.since, each.until, each.trimmed) for each in stored]
    new = _version_at(versions, request.new) if request.new else versions[-1]
    earlier = (each for each in reversed(versions) if each.since < new.since and not each.trimmed)
    old = _version_at(versions, request.old) if request.old else next(earlier, new)
    before, after = ("\n".join(title_and_body(record.page(each.since) if each.until else live)) for each in (old, new))
    return PageHistory(live.url, versions, old.since, new.since, after, list(_changes(before, after)))


def first_history(answers: Sequence[PageHistory | None]) -> PageHistory:
    if not (history := next(filter(None, answers), None)):
        raise NotFoundError("that URL is not indexed, its site keeps no history, or its history needs the admin right")
    return history


def as_of(snapshot: Snapshot, when: str, check: Callable[[], object], *, public_only: bool) -> Snapshot | None:
    """The pages of the sites whose history the caller may read, as they were. None if the node has no such site."""
    time, store = _time(when), snapshot.versions
    if not (store and any(_is_open(rule, public_only) for rule in store.rules.values())):
        return None
    segments, past = [], dict[tuple[int, int], tuple[str, float]]()
    for pages in snapshot.segments:
        segment, live = pages.segment, bytearray(len(pages.live))
        for number in compress(range(len(live)), pages.live):
            check()
            if not _is_open(rule := rule_for(store.rules, segment.url(number)), public_only):
                continue
            key, seen_at = segment.key(number), segment.seen_at(number)
            record = _unexpired(store, key, rule)
            live[number] = (record.live_version(seen_at).since if record else seen_at) <= time
            for version in record.versions if record else ():
                if version.since <= time < version.until:
                    past[key, version.since] = segment.network(number), pages.visit_rates[number]
        if any(live):
            segments.append(LiveSegment(segment, bytes(live), pages.visit_rates))
    return Snapshot((*segments, *_inverted(store, past, check)), snapshot.time)


def require_history(is_offered: bool) -> None:
    if not is_offered:
        raise DeniedError("no site keeps history (keep_history_days), or it needs the admin right (public_history)")


def export_versions(cursor: ExportCursor) -> Iterator[ExportedPage]:
    return (version for node, key in cursor for version in _replaced_versions(cursor, node, key))


def _replaced_versions(cursor: ExportCursor, node: int, key: int) -> Iterator[ExportedPage]:
    """A takedown may come between two versions of a page, so its record is read again whenever history changes."""
    given, known = set[int](), None
    while (store := (snapshot := cursor.latest(node)).versions) and (place := snapshot.find(key)):
        if known is None or store is not known():
            known, record = ref(store), _unexpired(store, key, rule_for(store.rules, place[0].segment.url(place[1])))
            remaining = (each for each in (record.pages() if record else ()) if each[0].since not in given)
        if not (following := next(remaining, None)):
            return
        version, page = following
        given.add(version.since)
        del snapshot, store, place
        yield replace(exported_page(page, key, page.modified_at or page.seen_at), replaced_at=version.until)


def _inverted(
    store: VersionStore, past: dict[tuple[int, int], tuple[str, float]], check: Callable[[], object]
) -> list[LiveSegment]:
    """The last result is kept, for the next query about the same day."""
    if (known := store.memo.get(wanted := frozenset(past))) is not None:
        return list(known)
    rewrites, size = dict[int, Rewrite](), 0
    for (key, since), (network, rate) in past.items():
        check()
        record = store.record(key)
        assert record
        page: Page = record.page(since)
        if (size := size + len(page.text)) > MAX_PAST_TEXT_BYTES:
            raise QueryError(f"more than {MAX_PAST_TEXT_BYTES >> 20} MiB of text has changed since then")
        rewrites[key] = Rewrite(page, network, rate)
    sources, rates = invert_rewrites(rewrites)
    remaining = iter(rates)
    segments = [LiveSegment(segment, live, array("d", [next(remaining) for _ in live])) for segment, live in sources]
    store.memo = {wanted: segments}
    return segments


def _is_open(rule: HistoryRule, public_only: bool) -> bool:
    return rule.public if public_only else rule.days > 0


def _unexpired(store: VersionStore, key: int, rule: HistoryRule) -> PageRecord | None:
    if record := store.record(key):
        horizon = rule.horizon(read_clock())
        record.versions = [each for each in record.versions if each.until > horizon]
    return record


def _time(text: str) -> int:
    try:
        return read_time(text)
    except Error as error:
        raise QueryError(str(error)) from None


def _version_at(versions: list[PageVersion], when: str) -> PageVersion:
    time = _time(when)
    for version in versions:
        if version.since <= time and (time < version.until or not version.until):
            return version
    raise QueryError(f"no version of the page is kept from {when.strip()[:100]}")


def _changes(before: str, after: str) -> Iterator[str]:
    """In time linear in the text, which strangers write. A block that has only moved is no change."""
    old, new = before.split("\n"), after.split("\n")
    shared = Counter(old) & Counter(new)
    changes = []
    for sign, lines in enumerate((old, new)):
        left, passed = shared.copy(), 0
        for line in filter(None, lines):
            if left[line]:
                left[line] -= 1
                passed += 1
            else:
                changes.append((passed, sign, f"{'-+'[sign]} {line}"))
    return (line for _, _, line in sorted(changes, key=lambda change: change[:2]))
