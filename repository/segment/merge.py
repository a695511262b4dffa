"""Merging: the live pages of several segments, in order, become one segment."""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence

from repository.codec.columns import Column, pack, renumber
from repository.codec.errors import damaged
from repository.codec.file import SectionWriter
from repository.codec.records import Records, writing_records
from repository.segment.backlinks import merge_backlinks
from repository.segment.postings import merge_lists
from repository.segment.segment import BLOBS, MAGIC, PAGE_COLUMNS, VERSION, Profile, Segment, add_column, finish_segment
from repository.segment.table import Blobs

Sources = Sequence[tuple[Segment, bytes]]
"""Segments, each with a byte a page that is 1 if the page is live."""

_LIVE_RUN = re.compile(b"\x01+")


def merge_segments(sources: Sources, write: Callable[[bytes], object]) -> list[array[int]]:
    """Stream the new segment to `write`. Return, for each source, its pages' new numbers, with -1 for those dropped.

    Nothing of a dropped page is kept. Memory holds one column of the pages at a time, and the blocks' directory.
    """
    numbers = []
    pages = 0
    for segment, live in sources:
        segment.verify()
        numbers.append(renumber(live, pages))
        pages += live.count(1)

    out = SectionWriter(write, MAGIC, VERSION)
    for name in PAGE_COLUMNS:
        add_column(out, name, _select(sources, name))
    profiles = _merge_profiles(out, sources)
    for name in BLOBS:
        _merge_blobs(out, sources, name)
    _merge_records(out, sources, "texts")
    _merge_records(out, sources, "outlines")
    renumbered = [(segment, new) for (segment, _), new in zip(sources, numbers, strict=True)]
    merge_backlinks(out, renumbered)
    lengths = _select(sources, "length")
    lists = [(segment.postings, new) for segment, new in renumbered]
    with out.section("postings"):
        postings = merge_lists(lists, lengths, sum(lengths) / max(1, pages), out.write)
    finish_segment(out, postings, profiles, lengths)
    return numbers


def _select(sources: Sources, name: str) -> array[int]:
    values = array("Q")
    for segment, live in sources:
        values += segment.column(name).select(live)
    return values


def _merge_profiles(out: SectionWriter, sources: Sources) -> list[Profile]:
    profiles: dict[Profile, int] = {}
    column = array("Q")
    for segment, live in sources:
        old = segment.column("profile").select(live)
        used = sorted(set(old))
        if used and used[-1] >= len(segment.profiles):
            raise damaged(segment.name, "a page has no profile")
        new = {number: profiles.setdefault(segment.profiles[number], len(profiles)) for number in used}
        column.extend(map(new.__getitem__, old))
    add_column(out, "profile", column)
    return list(profiles)


def _merge_blobs(out: SectionWriter, sources: Sources, name: str) -> None:
    streams = [(Blobs(segment.file, name, len(segment)), live) for segment, live in sources]
    with out.section(name):
        for blobs, live in streams:
            for first, end in _live_runs(live):
                out.write(blobs.joined(first, end))
    _merge_starts(out, name, ((blobs.starts, live) for blobs, live in streams))


def _merge_records(out: SectionWriter, sources: Sources, name: str) -> None:
    streams = [(Records(segment.file, name, len(segment)), live) for segment, live in sources]
    with writing_records(out, name) as writer:
        for records, live in streams:
            for first, end in _live_runs(live):
                writer.copy(records, records.bounds(first)[0], records.bounds(end - 1)[1])
    _merge_starts(out, name, ((records.starts, live) for records, live in streams))


def _merge_starts(out: SectionWriter, name: str, columns: Iterable[tuple[Column, bytes]]) -> None:
    starts = array("Q", [0])
    for column, live in columns:
        starts += column.select_ends(live, starts[-1])
    out.add(f"{name}.starts", pack(starts))


def _live_runs(live: bytes) -> Iterator[tuple[int, int]]:
    return (run.span() for run in _LIVE_RUN.finditer(live))
