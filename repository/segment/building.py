"""From the pages of a batch to a segment file."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from itertools import accumulate
from typing import Annotated

import msgspec

from repository.codec.errors import damaged
from repository.codec.file import SectionWriter
from repository.codec.records import writing_records
from repository.model import (
    MAX_DESCRIPTION_CHARACTERS,
    MAX_FRAGMENT_CHARACTERS,
    MAX_FRAGMENTS,
    MAX_TAGS,
    MAX_TEXT_BYTES,
    MAX_URL_BYTES,
    TAG,
    page_key,
)
from repository.segment.builder import SegmentBuilder
from repository.segment.segment import MAGIC, VERSION, Profile, add_column, finish_segment
from repository.text.error_pages import is_error_page
from repository.text.urls import site_of

MAX_TITLE_CHARACTERS = 512  # As results show it.

Time = Annotated[int, msgspec.Meta(ge=0, lt=1 << 62)]
Label = Annotated[str, msgspec.Meta(max_length=255)]
_Tag = Annotated[str, msgspec.Meta(pattern=rf"\A{TAG.pattern}\Z")]
_Count = Annotated[int, msgspec.Meta(ge=0, le=2 * MAX_TEXT_BYTES)]
_Fragment = tuple[_Count, Annotated[str, msgspec.Meta(max_length=MAX_FRAGMENT_CHARACTERS)]]


class PageRow(msgspec.Struct, array_like=True, forbid_unknown_fields=True):
    """What a batch says of a page besides its words and its outline."""

    url: Annotated[str, msgspec.Meta(max_length=MAX_URL_BYTES, pattern=r"\Ahttps?://[!-.0-~]+(/[^\x00-\x1f\x7f]*)?\Z")]
    age: int
    """How long before the batch's time the page was seen."""
    modified_at: Time
    canonical: Annotated[int, msgspec.Meta(ge=0)]
    media_type: Label
    language: Label
    tags: Annotated[tuple[_Tag, ...], msgspec.Meta(max_length=MAX_TAGS)]
    text_size: Annotated[int, msgspec.Meta(ge=0, le=MAX_TEXT_BYTES)]
    path_size: Annotated[int, msgspec.Meta(ge=0, le=4 * MAX_URL_BYTES)]
    """The size of the URL's words, which follow the text's."""
    words: _Count
    """0 in a batch that is never encoded."""
    # Version 1 ends here.
    description: Annotated[str, msgspec.Meta(max_length=MAX_DESCRIPTION_CHARACTERS)] = ""
    fragments: Annotated[tuple[_Fragment, ...], msgspec.Meta(max_length=MAX_FRAGMENTS)] = ()


def write_segment(rows: list[PageRow], built: SegmentBuilder, texts: list[bytes], network: str, time: int) -> bytes:
    keys = array("Q", [page_key(row.url) for row in rows])
    if len(set(keys)) < len(keys):
        raise damaged("the batch", "it has a page twice")
    columns = built.columns()
    columns["texts.starts"] = array("Q", accumulate(map(len, texts), initial=0))
    titles, errors = [], []
    for text, prose, length in zip(texts, columns.pop("prose_start"), columns["length"], strict=True):
        title = text[: 4 * MAX_TITLE_CHARACTERS].partition(b"\n")[0].decode(errors="ignore")[:MAX_TITLE_CHARACTERS]
        titles.append(title.encode())
        errors.append(is_error_page(title, memoryview(text)[prose:], length))

    profiles: dict[Profile, int] = {}
    columns["profile"] = array("Q")
    for row, is_error in zip(rows, errors, strict=True):
        profile = Profile(network, site_of(row.url), row.language, row.media_type, is_error, row.tags)
        columns["profile"].append(profiles.setdefault(profile, len(profiles)))
    columns["key"] = keys
    columns["seen_at"] = array("Q", [time - row.age for row in rows])
    columns["modified_at"] = array("Q", [row.modified_at for row in rows])
    columns["canonical"] = array("Q", [row.canonical for row in rows])
    blobs = {
        "urls": [row.url.encode() for row in rows],
        "titles": titles,
        "descriptions": [row.description.encode() for row in rows],
        "fragments": [pack_fragments(row.fragments) for row in rows],
    }
    for section, strings in blobs.items():
        columns[f"{section}.starts"] = array("Q", accumulate(map(len, strings), initial=0))

    pieces: list[bytes] = []
    out = SectionWriter(pieces.append, MAGIC, VERSION)
    for column, values in columns.items():
        add_column(out, column, values)
    for section, strings in blobs.items():
        out.add(section, b"".join(strings))
    out.add("passages", built.passages.take())
    for section, parts in ("texts", texts), ("outlines", [built.outlines.take()]):
        with writing_records(out, section) as records:
            for part in parts:
                records.write(part)
    out.add("postings", built.blocks.take())
    finish_segment(out, built.postings, list(profiles), columns["length"])
    return b"".join(pieces)


def pack_fragments(fragments: Sequence[tuple[int, str]]) -> bytes:
    """The offsets in one list and the names in another, as `fragments.py` reads them."""
    return msgspec.msgpack.encode([*zip(*fragments, strict=True)]) if fragments else b""
