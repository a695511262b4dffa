# cython: infer_types=True, binding=False
"""Finding the blocks of a listing that quote the pages that it links to."""

import re
from array import array
from collections.abc import Iterable, Iterator

import cython

from gateway_indexer.pipeline.template.selection import EXCERPT
from gateway_indexer.state.text_blocks import SentBlocks, TemplateCandidate
from repository.text.layout import Layout, Trait, block_hash

if not cython.compiled:
    from repository.native import Bytes, Longs, u64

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
_HEADED_ITEM = re.compile(rb"H[^H]*")
_PLAIN_ITEM = re.compile(rb"l\.{0,2}p")
_PARAGRAPH = re.compile(rb"p")


def find_candidates(text: bytes, layout: Layout, root: int, *, is_home: bool) -> list[TemplateCandidate]:
    """The paragraphs under each link that may be an item's title. `root` is the key of the host's `/`."""
    letters, starts = b"." + layout.item_traits[1:].translate(_LETTERS), layout.starts
    if b"H" not in letters and len(_PLAIN_ITEM.findall(letters)) < MIN_PLAIN_ITEMS:
        return []
    title = text[: starts[1]]
    items = [item.span() for item in _HEADED_ITEM.finditer(letters)]
    if items and (layout.targets[items[0][0]] == root or items[0][0] < letters.find(b"h") < items[0][1]):
        del items[0]  # The site's name, which links to its root or stands above the page's own heading.
    items = [(lead, end) for lead, end in items if text[starts[lead] : starts[lead + 1] - 1] not in title]
    if len(items) < MIN_PLAIN_ITEMS:
        plain = [item.span() for item in _PLAIN_ITEM.finditer(letters)]
        if len({layout.targets[lead] for lead, _ in plain}) >= MIN_PLAIN_ITEMS:
            items = plain
    candidates = []
    for lead, end in items:
        blocks = [found.start() for found in _PARAGRAPH.finditer(letters, lead, end)]
        # The last item runs into the footer, which the home page keeps.
        for at in blocks[:1] if is_home and end == len(letters) else blocks:
            candidates.append(TemplateCandidate(at, lead, layout.targets[lead], _opening(text, starts[at])))
    return candidates[:MAX_CANDIDATES]


def find_openings(text: bytes, layout: Layout, description: str, candidates: list[TemplateCandidate]) -> list[int]:
    """How an excerpt of this page may begin."""
    quoting = {candidate.block for candidate in candidates}
    openings = [_opening(description.encode(errors="replace"), 0)] if description else []
    letters, starts, at = layout.item_traits.translate(_LETTERS), layout.starts, 0
    while len(openings) < _OPENINGS and (at := letters.find(b"p", at + 1)) > 0:
        if at not in quoting:
            openings.append(_opening(text, starts[at]))
    return openings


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


def _opening(text: bytes, start: int) -> int:
    return block_hash(text[start : start + OPENING_BYTES])
