# cython: infer_types=True, binding=False
"""Finding the blocks of a listing that quote the pages that it links to."""

from array import array
from collections.abc import Iterable, Iterator
from itertools import compress

import cython

from gateway_indexer.pipeline.template.selection import EXCERPT
from gateway_indexer.state.text_blocks import SentBlocks, TemplateCandidate
from repository.text.layout import Trait, block_hash

if not cython.compiled:
    from repository.native import Bytes, Longs, Size, u8, u64
    from repository.text.layout import Layout

MAX_CANDIDATES = 512
MIN_PLAIN_ITEMS = 3
"""Links that are no headings make a listing only when there are so many with text under them."""
OPENING_BYTES = 32
_OPENINGS = 6


def _letter(traits: int) -> int:
    """H is a heading that links, h another heading, l another link, p a paragraph, and . anything else."""
    if traits & (Trait.MARKED | Trait.WORDLESS):
        return ord(".")
    if traits & Trait.HEADING:
        return ord("H" if traits & Trait.LINK else "h")
    return ord("l" if traits & Trait.LINK else "p" if traits & Trait.LONG else ".")


_LETTERS = bytes(map(_letter, range(256)))


def find_candidates(text: bytes, layout: Layout, root: u64, is_home: cython.bint) -> list[TemplateCandidate]:
    """The paragraphs under each link that may be an item's title. `root` is the key of the host's `/`."""
    items = _headed_items(text, layout, root)
    if len(items) < MIN_PLAIN_ITEMS:
        items = _plain_items(layout) or items
    candidates: list[TemplateCandidate] = []
    lead: Size
    end: Size
    for lead, end in items:
        at = _find(layout, ord("p"), lead, end)
        while at < end and len(candidates) < MAX_CANDIDATES:
            candidates.append(TemplateCandidate(at, lead, layout.targets[lead], _opening(text, layout.starts[at])))
            # The last item runs into the footer, which the home page keeps.
            at = end if is_home and end == layout.count else _find(layout, ord("p"), at + 1, end)
    return candidates


def _headed_items(text: bytes, layout: Layout, root: u64) -> list[tuple[int, int]]:
    """The blocks from each linked heading up to the next one, unless it is the site's name or the page's."""
    items: list[tuple[int, int]] = []
    lead = first = _find(layout, ord("H"), 1, layout.count)
    while lead < layout.count:
        end = _find(layout, ord("H"), lead + 1, layout.count)
        # A site's name links to its root, or stands above the page's own heading.
        is_name = lead == first and (layout.targets[lead] == root or lead < _find(layout, ord("h"), 1, end) < end)
        if not is_name and text.find(text[layout.starts[lead] : layout.starts[lead + 1] - 1], 0, layout.starts[1]) < 0:
            items.append((lead, end))
        lead = end
    return items


def _plain_items(layout: Layout) -> list[tuple[int, int]]:
    """The blocks from each link to a paragraph that follows within three, if there are enough for a listing."""
    items: list[tuple[int, int]] = []
    targets = set()
    for lead in range(1, layout.count):
        if _letter_at(layout, lead) == ord("l"):
            at = lead + 1
            while at < lead + 3 and _letter_at(layout, at) == ord("."):
                at += 1
            if _letter_at(layout, at) == ord("p"):
                items.append((lead, at + 1))
                targets.add(layout.targets[lead])
    return items if len(targets) >= MIN_PLAIN_ITEMS else []


def find_openings(text: bytes, layout: Layout, description: str, candidates: list[TemplateCandidate]) -> list[int]:
    """How an excerpt of this page may begin."""
    quoting = {candidate.block for candidate in candidates}
    openings = [_opening(description.encode(errors="replace"), 0)] if description else []
    at: Size = 0
    while len(openings) < _OPENINGS and (at := _find(layout, ord("p"), at + 1, layout.count)) < layout.count:
        if at not in quoting:
            openings.append(_opening(text, layout.starts[at]))
    return openings


def _find(layout: Layout, letter: u8, at: Size, end: Size) -> Size:
    """The next block with that letter, or `end`."""
    while at < end and _letter_at(layout, at) != letter:
        at += 1
    return at


def _letter_at(layout: Layout, block: Size) -> int:
    return cython.cast(Bytes, _LETTERS)[layout.item_traits[block]] if block < layout.count else 0


def shortened(page: SentBlocks) -> Iterator[TemplateCandidate]:
    """The excerpts that show themselves: those that are cut short under a heading, if half of the items are."""
    found = [
        candidate
        for candidate in page.candidates
        if page.traits[candidate.block] & Trait.CUT_SHORT
        and page.traits[candidate.lead] & Trait.HEADING
        and not any(traits & Trait.HEADING for traits in page.traits[candidate.lead + 1 : candidate.block])
    ]
    if 2 * len({each.target for each in found}) >= len({each.target for each in page.candidates}):
        yield from found


def known(page: SentBlocks, earlier: SentBlocks) -> list[TemplateCandidate]:
    """The candidates that were excerpts in an earlier version."""
    excerpts = set(compress(array("Q", earlier.hashes), [traits & EXCERPT for traits in earlier.traits]))
    hashes = array("Q", page.hashes)
    return [candidate for candidate in page.candidates if hashes[candidate.block] in excerpts]


def unconfirmed_targets(page: SentBlocks) -> set[int]:
    return {candidate.target for candidate in page.candidates if not page.traits[candidate.block] & EXCERPT}


def confirmed(page: SentBlocks, sources: dict[int, SentBlocks]) -> Iterator[TemplateCandidate]:
    """The candidates that stand in the page that they link to, as its own text."""
    hashes = array("Q", page.hashes)
    for candidate in page.candidates:
        source = None if page.traits[candidate.block] & EXCERPT else sources.get(candidate.target)
        if source and (_is_own(source, candidate.opening) or _is_own(source, hashes[candidate.block])):
            yield candidate


def mark(page: SentBlocks, excerpts: Iterable[TemplateCandidate]) -> None:
    traits = bytearray(page.traits)
    for excerpt in excerpts:
        traits[excerpt.block] |= EXCERPT
        traits[excerpt.lead] |= EXCERPT
    page.traits = bytes(traits)


def _is_own(page: SentBlocks, digest: u64) -> bool:
    if digest in page.openings:
        return True
    packed: bytes = page.hashes
    hashes = cython.cast(Longs, cython.cast(Bytes, packed))
    places = {at for at in range(len(packed) // 8) if hashes[at] == digest and not page.cuts[at]}
    return bool(places and places.difference([each.block for each in page.candidates]))


def _opening(text: bytes, start: Size) -> int:
    return block_hash(text[start : start + OPENING_BYTES])
