# cython: infer_types=True, cdivision=True
# mypy: no-warn-return-any
"""The votes that links cast, by which a commit takes a page's link text out of a link index that it cannot rebuild.

A *vote* is the top half of a word's hash above the top half of the linked page's key. A page casts each at most once.
A list of votes is eight bytes each, in order, and has a vote as often as it was cast.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

import cython

if TYPE_CHECKING:
    from repository.segment.segment import Segment

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.codec.interner import Interner
    from repository.codec.memory import Arena
    from repository.codec.sorting import Sortable, sort
    from repository.native import Bytes, Longs, Numbers, Size, u32, u64
    from repository.segment.outline import ANCHOR, IN_NAVIGATION, LINK_SHIFT, OutlineReader, StoredOutlines
    from repository.text.shingles import hash_words

    AnchorWords = cython.struct
    LinkWord: TypeAlias = cython.struct

MAX_ANCHOR_WORDS = 12
COMMIT_GAP = 16 << 10  # A commit runs beside queries, where each read costs it a wait for the GIL.


def read_link_words(page: StoredOutlines, wanted: Numbers, gap: u32, out: BitWriter) -> None:
    """Fill `out` with a LinkWord for each word that describes one of a page's links. `wanted` has a flag a link.

    Anchors are read together unless more than `gap` bytes lie between them.
    """
    hashes = cython.declare(AnchorWords)
    excerpt = b""
    excerpt_end: u32 = 0
    out.clear()
    for i in range(page.reader.span_count):
        if _is_voting(page, i, wanted):
            span = page.reader.spans[i]
            if span.end > excerpt_end:
                excerpt_end = _excerpt_end(page, i, wanted, gap)
                excerpt = page.texts.read(page.text_start + span.start, page.text_start + excerpt_end)
            text = cython.cast(Bytes, excerpt) + (len(excerpt) - (excerpt_end - span.start))
            count = hash_words(text, span.end - span.start, hashes, MAX_ANCHOR_WORDS)
            words = cython.cast(cython.pointer[LinkWord], out.extend(count * cython.sizeof(LinkWord)))
            for word in range(count):
                words[word] = LinkWord(hashes[word], span.link)


def _is_voting(page: StoredOutlines, number: Size, wanted: Numbers) -> bool:
    """Links such as "Next" and "Home" describe nothing."""
    span = page.reader.spans[number]
    return span.kind == ANCHOR and page.places[number] < IN_NAVIGATION and wanted[span.link] != 0


def _excerpt_end(page: StoredOutlines, first: Size, wanted: Numbers, gap: u32) -> u32:
    spans = page.reader.spans
    end: u32 = spans[first].end
    for i in range(first, page.reader.span_count):
        if spans[i].start > end + gap:
            break
        if _is_voting(page, i, wanted):
            end = max(end, spans[i].end)
    return end


def page_votes(segment: Segment, page: Size) -> bytes:
    stored = StoredOutlines(segment)
    stored.read(page)
    return _votes(stored, segment.key(page), None)


def cut_votes(old: Segment, page: Size, new: Segment, new_page: Size) -> bytes:
    """What a page has lost by having text cut out. Only a link whose anchors have shrunk can have lost a word."""
    before, after, key = StoredOutlines(old), StoredOutlines(new), old.key(page)
    before.read(page)
    after.read(new_page)
    shrunk = _ShrunkLinks(before.reader, after.reader)
    return without(_votes(before, key, shrunk), _votes(after, key, shrunk))


class _ShrunkLinks:
    def __init__(self, before: OutlineReader, after: OutlineReader) -> None:
        self._arena, self._numbers = Arena(), Interner(before.link_count)
        self._lost_bytes = self._arena.numbers(before.link_count + after.link_count)
        self._add(before, 1)
        self._add(after, -1)

    def of(self, link: u64) -> Numbers:
        """How many bytes the anchors of a link of either outline have lost."""
        return self._lost_bytes + self._numbers.intern(cython.cast(Bytes, cython.address(link)), 8)

    def _add(self, outline: OutlineReader, sign: Size) -> None:
        for i in range(outline.span_count):
            span = outline.spans[i]
            if span.kind == ANCHOR:
                lost = self.of(outline.links[span.link])
                lost[0] += sign * (span.end - span.start)


def _votes(stored: StoredOutlines, own: u64, only: _ShrunkLinks | None) -> bytes:
    votes, flags, found, scratch, outline = BitWriter(), BitWriter(), BitWriter(), BitWriter(), stored.reader
    flags.reserve(4 * outline.link_count)
    for i in range(outline.link_count):
        link = outline.links[i]
        cython.cast(Numbers, flags.data)[i] = (link ^ own) >> LINK_SHIFT != 0 and (
            only is None or only.of(link)[0] != 0
        )
    read_link_words(stored, cython.cast(Numbers, flags.data), COMMIT_GAP, found)
    count: Size = found.size // cython.sizeof(LinkWord)
    scratch.reserve(2 * count * cython.sizeof(Sortable))
    cast = cython.cast(cython.pointer[Sortable], scratch.data)
    for i in range(count):
        word = cython.cast(cython.pointer[LinkWord], found.data)[i]
        cast[i].key = vote_for(word.digest, outline.links[word.link])
    sort(cast, cast + count, count)
    for i in range(count):
        if not i or cast[i].key != cast[i - 1].key:
            votes.long(cast[i].key)
    return votes.take()


def vote_for(digest: u64, key: u64) -> u64:
    return digest >> 32 << 32 | key >> 32


def in_order(lists: Iterable[bytes]) -> bytes:
    """As one list."""
    votes, scratch, out = b"".join(lists), BitWriter(), BitWriter()
    count: Size = len(votes) // 8
    scratch.reserve(2 * count * cython.sizeof(Sortable))
    entries = cython.cast(cython.pointer[Sortable], scratch.data)
    for i in range(count):
        entries[i].key = _longs(votes)[i]
    sort(entries, entries + count, count)
    for i in range(count):
        out.long(entries[i].key)
    return out.take()


def without(votes: bytes, others: bytes) -> bytes:
    """Each of `others` cancels one equal vote."""
    out, ours, theirs = BitWriter(), _longs(votes), _longs(others)
    at: Size = 0
    end: Size = len(others) // 8
    for i in range(len(votes) // 8):
        while at < end and theirs[at] < ours[i]:
            at += 1
        if at < end and theirs[at] == ours[i]:
            at += 1
        else:
            out.long(ours[i])
    return out.take()


def with_votes(lists: tuple[bytes, ...], votes: bytes) -> tuple[bytes, ...]:
    """Each list stays more than twice as long as the next, so there are few, and a vote is seldom sorted again."""
    while lists and len(lists[-1]) <= 2 * len(votes):
        lists, votes = lists[:-1], in_order((lists[-1], votes))
    return (*lists, votes) if votes else lists


def count_vote(lists: Iterable[bytes], vote: u64) -> Size:
    count: Size = 0
    votes: bytes
    for votes in lists:
        count += _rank(votes, vote, True) - _rank(votes, vote, False)
    return count


def _rank(votes: bytes, vote: u64, with_equal: bool) -> Size:
    low: Size = 0
    high: Size = len(votes) // 8
    while low < high:
        middle: Size = (low + high) >> 1
        if _longs(votes)[middle] < vote or (with_equal and _longs(votes)[middle] == vote):
            low = middle + 1
        else:
            high = middle
    return low


def _longs(votes: bytes) -> Longs:
    return cython.cast(Longs, cython.cast(Bytes, votes))
