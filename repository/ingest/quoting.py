"""Finding the pages that may quote withdrawn text. The result depends on no merge, so every replica finds the same."""

from array import array
from collections.abc import Callable, Iterable, Mapping

from repository.access.blocks import Blocks
from repository.access.sites import EVERY_SITE, covers, host_of
from repository.index.pages import NodePages, PageLocation
from repository.index.withdrawals import MAX_RECENT, Withdrawal
from repository.model import Page
from repository.segment.backlinks import backlinks_of
from repository.segment.outline import link_key
from repository.segment.segment import Segment
from repository.text.lost_text import LostText, lost_text
from repository.text.quote_hashes import MAX_WORDS
from repository.text.quotes import cut_quotes, find_quotes

MAX_QUOTING_PAGES = 2048
"""That one batch looks at. A lost title may stand on all of them."""
MAX_EXCERPTING_PAGES = 64
"""For each page that keeps its title."""
MAX_QUOTING_BYTES = 16 << 20
_MAX_NAMESAKES = 4

Flagged = Iterable[tuple[Segment, bytes | bytearray]]
"""Segments, each with a flag for each of its pages that counts."""


def linking_pages(segments: Flagged, target: int, most: int) -> list[tuple[int, Segment, int]]:
    """The key, segment and number of the pages that link to the target, those likeliest to quote it first."""
    found = []
    for segment, flags in segments:
        found += [(*source, segment) for source in backlinks_of(segment).sources(target, flags, most)]
    found.sort(key=lambda source: source[:2])
    return [(key, segment, number) for _, key, number, segment in found[:most]]


def live_pages(pages: NodePages) -> list[tuple[Segment, bytes | bytearray]]:
    return [(opened.segment, opened.live) for opened in pages.segments.values()]


def without_quotes(page: Page, key: int, withdrawals: Iterable[tuple[int, Withdrawal]]) -> Page:
    """The page without what it quotes of these, which are by `link_key`; or itself if that is nothing."""
    return cut_quotes(page, key, losses) if (losses := _losses(page.url, withdrawals)) else page


def stored_without_quotes(
    segment: Segment, number: int, bearing_on: Callable[["array[int]"], list[tuple[int, Withdrawal]]]
) -> Page | None:
    """The same for a page in a segment, given the withdrawals that bear on its links. None if it quotes nothing."""
    spans, links = segment.outline(number)
    if not (withdrawals := bearing_on(links)) or not (losses := _losses(segment.url(number), withdrawals)):
        return None
    text, description = segment.text(number), segment.table.descriptions.get(number)
    found = find_quotes(text, description, spans, links, segment.key(number), losses)
    return found.cut_from(segment.page(number, text, (spans, links))) if found else None


def _losses(url: str, withdrawals: Iterable[tuple[int, Withdrawal]]) -> dict[int, LostText]:
    losses: dict[int, LostText] = {}
    for link, withdrawal in withdrawals:
        if withdrawal.sites == EVERY_SITE or covers(withdrawal.sites, host_of(url)):
            losses[link] = losses[link].joined(withdrawal.lost, MAX_WORDS) if link in losses else withdrawal.lost
    return losses


class BatchWithdrawals:
    """The text that one batch withdraws, and the earlier withdrawals that bear on its pages."""

    def __init__(
        self, pages: NodePages, earlier: Mapping[int, Withdrawal], sites: tuple[str, ...], blocks: Blocks
    ) -> None:
        self.quoting: dict[int, None] = {}
        """The keys of the stored pages to look at, in order."""
        self._new: dict[int, Withdrawal] = {}
        self._live, self._earlier, self._sites, self._blocks = live_pages(pages), earlier, sites, blocks

    def __bool__(self) -> bool:
        return bool(self._new or self._earlier)

    def to_remember(self) -> dict[int, Withdrawal]:
        return {link: withdrawal.shortened() for link, withdrawal in list(self._new.items())[:MAX_RECENT]}

    def note(self, key: int, old: PageLocation, new: Page | None, time: int, arrived: Flagged) -> None:
        """A stored page has been replaced with `new`, or has left. `arrived` are the batch's pages."""
        has_room = len(self.quoting) < MAX_QUOTING_PAGES
        if len(self._new) >= MAX_RECENT and not (has_room and linking_pages(self._live, key, 1)):
            return
        remaining = [new] if new else self._moved_to(key, old, arrived)
        if lost := lost_text(old.owner.segment.page(old.number), remaining):
            self._new[link_key(key)] = Withdrawal(lost, self._sites, time)
            most = MAX_QUOTING_PAGES if lost.lost_names else MAX_EXCERPTING_PAGES
            found = linking_pages(self._live, key, min(most, MAX_QUOTING_PAGES - len(self.quoting)))
            self.quoting.update(dict.fromkeys(source for source, _, _ in found))

    def bearing_on(self, links: Iterable[int], seen_at: int, *, is_new: bool) -> list[tuple[int, Withdrawal]]:
        """The withdrawals that may cut a page with these links. A stored page has met the earlier ones already."""
        found = [(link, self._new[link]) for link in links if link in self._new]
        for link in links if is_new else ():
            earlier = self._earlier.get(link)
            if earlier and (seen_at <= earlier.time or (earlier.block and earlier.block in self._blocks.all)):
                found.append((link, earlier))
        return found

    def _moved_to(self, key: int, old: PageLocation, arrived: Flagged) -> list[Page]:
        """Pages with the same title that were seen since. Text that stands on one of them is still public."""
        segment, number = old.owner.segment, old.number
        title, seen_at, network = segment.title(number), segment.seen_at(number), segment.network(number)
        title_hash = segment.column("title_hash")[number]
        return [
            other.page(at)
            for segments in (arrived, self._live)
            for other_key, other, at in linking_pages(segments, title_hash, _MAX_NAMESAKES)
            if other_key != key
            and other.seen_at(at) > seen_at
            and (other.title(at), other.network(at)) == (title, network)
        ]
