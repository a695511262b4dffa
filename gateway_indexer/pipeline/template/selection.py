# cython: infer_types=True
# mypy: no-warn-return-any
"""Which of a page's text blocks are its own, given what its site repeats. It needs their hashes, and no text."""

from __future__ import annotations

from enum import IntEnum

import cython

from gateway_indexer.pipeline.template.sample import Spread
from repository.text.layout import Trait

if not cython.compiled:
    from gateway_indexer.pipeline.template.sample import Sampler
    from repository.codec.interner import mix
    from repository.codec.key_counter import KeyCounter
    from repository.codec.memory import Arena, to_bytes
    from repository.native import Buffer, Bytes, Longs, Numbers, Size, memset, u8, u64
    from repository.text.layout import Layout

EXCERPT = 128
"""A trait beside the layout's: the block is another page's title or excerpt."""


class Cut(IntEnum):
    """Why a block is left out. 0 keeps it."""

    TEMPLATE = 1
    EXCERPT = 2


# As C numbers, for the loops.
HEADING, LINK, MARKED, IN_MENU, WORDLESS = Trait.HEADING, Trait.LINK, Trait.MARKED, Trait.IN_MENU, Trait.WORDLESS
EXCERPT_TRAIT, SITE, PART, TEMPLATE = EXCERPT, Spread.SITE, Spread.PART, Cut.TEMPLATE

# A letter a block. Template: t, or k if it is a link that no markup sets apart. Not yet: s, a link that a section
# repeats; l, another link; w, without words; e, an excerpt; n, a block that a part of the site repeats; p, any other.
_CUTS = bytes(Cut.TEMPLATE if letter in b"tk" else Cut.EXCERPT if letter in b"e" else 0 for letter in range(256))
MIN_MENU_LINKS = 3
MAX_GAP_BLOCKS = 5


def select(hashes: bytes, traits: bytes, sampler: Sampler, is_home: cython.bint) -> bytes:
    """A `Cut` for each block. The home page keeps its template, and no page loses all its text."""
    arena, count = Arena(), min(len(traits), len(hashes) // 8)
    letters, kinds = arena.buffer(count), cython.cast(Bytes, traits)
    block_hashes = cython.cast(Longs, cython.cast(Bytes, hashes))
    first_own: Size = count
    last_own: Size = 0
    for at in range(count):
        kind: u8 = kinds[at] if at else 0
        spread: cython.int = sampler.spread(block_hashes[at], kind) if at and not kind & IN_MENU else 0
        if not (spread or kind & (LINK | HEADING | IN_MENU | WORDLESS)) and at > 1 and letters[at - 1] != ord("p"):
            # A menu's entry for this very page is no link.
            spread = sampler.spread(block_hashes[at], kind | LINK)
            kind |= LINK if spread else 0
        if kind & EXCERPT_TRAIT:
            letters[at] = ord("e")
        elif is_home or not at:
            letters[at] = ord("p")
        elif kind & IN_MENU or spread == SITE:
            letters[at] = ord("k") if kind & (LINK | MARKED) == LINK else ord("t")
        elif spread == PART:
            letters[at] = ord("n")
        elif kind & WORDLESS:
            letters[at] = ord("w")
        elif kind & (LINK | HEADING) == LINK:
            letters[at] = ord("s") if spread else ord("l")
        else:
            letters[at] = ord("p")
            if not kind & (HEADING | MARKED):
                first_own, last_own = min(first_own, at), at
    for at in range(count):
        if letters[at] == ord("n"):  # Template stands around a page's own text, and a note within it.
            letters[at] = ord("p") if first_own < at < last_own else ord("t")
    _mark_section_menus(letters, count)
    cuts, cut_of = arena.buffer(count), cython.cast(Bytes, _CUTS)
    for at in range(count):
        cuts[at] = cut_of[letters[at]]
    _cut_gaps(letters, count, cuts)
    for at in range(1, count):
        if not cuts[at] and not kinds[at] & WORDLESS:
            return to_bytes(cuts, count)
    return _with_some_text(to_bytes(cuts, count), traits)


def _mark_section_menus(letters: Buffer, count: Size) -> None:
    """Repeated links in a row are a menu. The NUL after the letters ends the last row."""
    first: Size = 0
    last: Size = 0
    links: Size = 0
    for at in range(count + 1):
        if letters[at] in b"sk":
            first, last, links = first if links else at, at, links + 1
        elif letters[at] != ord("w"):
            if links >= MIN_MENU_LINKS:
                memset(letters + first, ord("k"), last + 1 - first)
            links = 0


def _cut_gaps(letters: Bytes, count: Size, cuts: Buffer) -> None:
    """Between template, blocks without words go too. So does a new entry in a menu, or in a list of recent posts."""
    for first in range(2, count):  # The title is never template.
        if letters[first - 1] in b"tk" and letters[first] in b"slw":
            end: Size = first
            has_link: cython.bint = False
            while letters[end] in b"slw":
                has_link |= letters[end] != ord("w")
                end += 1
            is_in_menu: cython.bint = _is_menu(letters + end) or _is_menu(letters + (first - 2))
            is_entry: cython.bint = is_in_menu and end - first <= MAX_GAP_BLOCKS
            if (letters[end] in b"tk" and (is_entry or not has_link)) or (end == count and not has_link):
                memset(cuts + first, TEMPLATE, end - first)


def _is_menu(pair: Bytes) -> bool:
    return pair[0] == ord("k") and pair[1] == ord("k")


def _with_some_text(cuts: bytes, traits: bytes) -> bytes:
    """Gives back a listing's titles, or else what no markup calls navigation, or else everything."""
    for mask, value in ((EXCERPT | LINK, EXCERPT | LINK), (MARKED | WORDLESS, 0)):
        if any(kind & mask == value for kind in traits[1:]):
            return bytes([0 if kind & mask == value else cut for cut, kind in zip(cuts, traits, strict=True)])
    return bytes(len(cuts))


def own_digest(hashes: bytes, digests: bytes, cuts: bytes) -> int:
    """Of the blocks that are not template, with their spans and links."""
    block_hashes = cython.cast(Longs, cython.cast(Bytes, hashes))
    span_digests, flags = cython.cast(Numbers, cython.cast(Bytes, digests)), cython.cast(Bytes, cuts)
    digest: u64 = 0
    for at in range(min(len(cuts), len(hashes) // 8, len(digests) // 4)):
        if flags[at] != 1:
            digest = mix(mix(digest ^ block_hashes[at]) + span_digests[at]) + flags[at]
    return digest


def cut_ranges(cuts: bytes, layout: Layout) -> list[tuple[int, int]]:
    """The bytes of the text to cut."""
    flags = cython.cast(Bytes, cuts)
    first: Size = 0
    ranges = []
    for at in range(min(len(cuts), layout.count)):
        if not flags[at]:
            first = at + 1
        elif not flags[at + 1]:  # A NUL follows the last.
            ranges.append((layout.starts[first], layout.starts[at + 1]))
    return ranges


def repeated_links(hashes: bytes, layout: Layout, sampler: Sampler) -> KeyCounter:
    """The targets of the links that stand on much of the site."""
    block_hashes, found = cython.cast(Longs, cython.cast(Bytes, hashes)), KeyCounter()
    for anchor in range(layout.anchor_count):
        at: Size = layout.anchor_blocks[anchor]
        if at < len(hashes) // 8 and sampler.spread(block_hashes[at], layout.traits[at]):
            found.add(layout.anchor_targets[anchor], 1)
    return found
