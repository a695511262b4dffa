# cython: nonecheck=True, auto_pickle=False, binding=False, annotation_typing=False
"""Cuts template and excerpts out of the pages that are sent, and out of those that were sent before they were known."""

from array import array
from collections.abc import Iterator
from functools import lru_cache
from itertools import compress, islice
from operator import not_

import cython

from gateway_indexer.admission.observation import PageAddress
from gateway_indexer.extraction.model import Content
from gateway_indexer.pipeline.batcher import Batcher
from gateway_indexer.pipeline.template import excerpts, selection
from gateway_indexer.pipeline.template.sample import rank_of
from gateway_indexer.state.keys import host_key, unsigned
from gateway_indexer.state.site_state import SiteState
from gateway_indexer.state.text_blocks import HostSample, SentBlocks
from repository.model import Page, page_key
from repository.text.blocks import description_hash
from repository.text.cuts import Cuts
from repository.text.layout import Trait

if not cython.compiled:
    from gateway_indexer.pipeline.template.sample import Sampler
    from repository.codec.memory import to_bytes
    from repository.text.layout import Layout, count_lines

MAX_BLOCKS = 20_000
"""A page with more is sent whole."""
MAX_CACHED_SLOTS = 1 << 20
"""Of the samples' tables, at 16 bytes each."""
MAX_AWAITED = 50_000
"""Pairs of a listing and a page that it may quote."""
PAGES_A_STEP = 100
_INDEX_FILES = ("/index.html", "/index.htm", "/index.php")
_SENTENCE = Trait.LONG | Trait.LINK
_cached_page_key = lru_cache(256)(page_key)


class Templates:
    def __init__(self, state: SiteState, batcher: Batcher) -> None:
        self._state, self._batcher, self._sent = state, batcher, state.text_blocks.pages
        self._samplers: dict[str, Sampler] = {}
        self._cached_slots = 0
        self._awaited: dict[int, list[int]] = {}
        """For a page that has not been sent, the listings that may quote it."""
        self._awaited_count = 0
        self._listings: set[int] = set()
        """Those to look at again, since such a page has come."""
        self._sweeps: dict[str, Iterator[int] | None] = {}
        for host in state.ledger.pages:
            if (sample := state.text_blocks.hosts.get(_row_key(host))) and not sample.is_applied:
                self._sweeps[host] = None

    @property
    def is_busy(self) -> bool:
        return bool(self._sweeps or self._listings)

    def changes_nothing(self, address: PageAddress, content: Content, page: Page, *, learns: bool) -> bool:
        """Whether the version differs from the one that was sent only in template. `learns` if it is public."""
        if not (old := self._sent.get(address.key)) or count_lines(content.text) > MAX_BLOCKS:
            return False
        new, _ = self._read(address, content, page, old, learns)
        # As the index will hold it, once any trim that is due has been made.
        cuts, has_description = _select(old, self._sampler(address.host), self._is_home(address))
        if cuts != old.cuts:
            cuts = bytes([now or before for now, before in zip(cuts, old.cuts, strict=True)])
        has_description &= old.has_description
        if _digest(old, cuts, has_description) != _digest(new, new.cuts, new.has_description):
            return False
        if learns and (cuts, has_description) == _selected(old):
            self._sent.set(address.key, new)
        return True

    def own_digest(self, address: PageAddress, content: Content, page: Page) -> object:
        """The same for two versions that differ only in template."""
        if count_lines(content.text) > MAX_BLOCKS:
            return content.digest()
        blocks, _ = self._read(address, content, page, self._sent.get(address.key), False)
        return _digest(blocks, blocks.cuts, blocks.has_description)

    def own_part(self, address: PageAddress, content: Content, page: Page, *, is_new: bool) -> Page:
        """Learn from a page that is about to be sent, and cut it down to what is to be sent."""
        if "html" not in page.media_type or count_lines(content.text) > MAX_BLOCKS:
            self.forget(address)
            return page
        blocks, layout = self._read(address, content, page, None if is_new else self._sent.get(address.key), True)
        self._sent.set(address.key, blocks)
        self._await_sources(address.key, blocks)
        if not blocks.has_description:
            page.description = ""
        if ranges := selection.cut_ranges(blocks.cuts, layout):
            # A listing's links and "Next: Fees" are the page's own, and count for ranking and the report. "Next" goes.
            links = selection.repeated_links(blocks.hashes, layout, self._sampler(address.host))
            Cuts(page.text, ranges).apply(page, links)
        return page

    def forget(self, address: PageAddress) -> None:
        if self._sent.get(address.key):
            self._sent.set(address.key, None)
            sampler = self._sampler(address.host)
            if sampler.remove(rank_of(address.key, is_home=False)) | sampler.remove(rank_of(address.key, is_home=True)):
                self._note_change(address.host, sampler)

    def step(self) -> None:
        """Apply what has been learned to a few of the pages that were sent before."""
        if self._listings:
            keys = [self._listings.pop() for _ in range(min(len(self._listings), PAGES_A_STEP))]
            for key, blocks in self._sent.get_all(keys).items():
                self._correct(key, blocks, is_listing=True)
            return
        host = next(iter(self._sweeps))
        sweep = self._sweeps[host] = self._sweeps[host] or self._state.ledger.indexed_keys(host)
        keys = list(islice(sweep, PAGES_A_STEP))
        sampler, pages, homes = self._sampler(host), self._sent.get_all(keys), self._possible_homes(host)
        # Most pages are as they should be, and need nothing from the ledger.
        keys_to_check = [
            key for key, sent in pages.items() if key in homes or _select(sent, sampler, False) != _selected(sent)
        ]
        self._state.ledger.load(keys_to_check)
        for key in keys_to_check:
            self._correct(key, pages[key], is_listing=False)
        if len(keys) < PAGES_A_STEP:
            del self._sweeps[host]
            sample = sampler.stored
            sample.is_applied = True
            self._state.text_blocks.hosts.set(_row_key(host), sample)

    def _read(
        self, address: PageAddress, content: Content, page: Page, old: SentBlocks | None, learns: bool
    ) -> tuple[SentBlocks, Layout]:
        text, is_home = content.text, self._is_home(address)
        layout = Layout(text, content.spans, content.links)
        candidates = excerpts.find_candidates(text, layout, _root_key(address), is_home)
        blocks = SentBlocks(
            hashes=layout.hashes(),
            digests=to_bytes(layout.digests, 4 * layout.count),
            traits=to_bytes(layout.traits, layout.count),
            cuts=b"",
            description=description_hash(page.description) if page.description else 0,
            has_description=False,
            facts=content.facts_digest(),
            openings=excerpts.find_openings(text, layout, page.description, candidates),
            candidates=candidates,
        )
        if candidates:
            excerpts.mark(blocks, excerpts.shortened(blocks))
            if old:  # An excerpt does not become the listing's own text because its page has left.
                excerpts.mark(blocks, excerpts.known(blocks, old))
            self._mark_confirmed(blocks)
        sampler, rank = self._sampler(address.host), rank_of(address.key, is_home=is_home)
        if learns and sampler.wants(rank):
            size = sampler.size
            if sampler.add(rank, blocks.hashes, _sampled_traits(blocks), layout, blocks.description):
                self._cached_slots += sampler.size - size
                self._note_change(address.host, sampler)
        blocks.cuts, blocks.has_description = _select(blocks, sampler, is_home)
        return blocks, layout

    def _mark_confirmed(self, listing: SentBlocks) -> None:
        ledger, sources = self._state.ledger, self._sent.get_all(excerpts.unconfirmed_targets(listing))
        found = list(excerpts.confirmed(listing, sources))
        ledger.load([excerpt.target for excerpt in found])
        excerpts.mark(listing, [excerpt for excerpt in found if ledger.get(excerpt.target).url])

    def _correct(self, key: int, blocks: SentBlocks, *, is_listing: bool) -> None:
        address, entry = self._state.indexed_address(key), self._state.entry(key)
        if not (address and entry.extractor):
            return
        if is_listing:
            self._mark_confirmed(blocks)
        cuts, has_description = _select(blocks, self._sampler(address.host), self._is_home(address))
        if (cuts, has_description) == _selected(blocks):
            return
        pairs = list(zip(cuts, blocks.cuts, strict=True))
        freed = [traits for (now, before), traits in zip(pairs, blocks.traits, strict=True) if before and not now]
        if has_description > blocks.has_description or any(traits & _SENTENCE == Trait.LONG for traits in freed):
            # Only the body can give text back, so the next one must be read. A label or a link is not worth that.
            entry = self._state.ledger.edit(key)
            entry.coded_hash = entry.body_hash = entry.content_hash = 0
            entry.etag = entry.last_modified = ""
        cuts, has_description = (
            bytes([now or before for now, before in pairs]),
            has_description & blocks.has_description,
        )
        has_text = any(
            not (why or traits & Trait.WORDLESS) for why, traits in zip(cuts[1:], blocks.traits[1:], strict=True)
        )
        if has_text and (cuts, has_description) != _selected(blocks):
            blocks.cuts, blocks.has_description = cuts, has_description
            self._sent.set(key, blocks)
            kept = array("Q", compress(array("Q", blocks.hashes), map(not_, cuts)))
            kept.extend([blocks.description] * has_description)
            self._batcher.add_trim(key, entry.sent_at, kept, is_template=True)

    def _await_sources(self, key: int, blocks: SentBlocks) -> None:
        listings = self._awaited.pop(key, ())
        self._listings.update(listings)
        self._awaited_count -= len(listings)
        targets = list(excerpts.unconfirmed_targets(blocks))
        self._state.ledger.load(targets)
        for target in targets:
            if not self._state.entry(target).url:
                self._awaited.setdefault(target, []).append(key)
                self._awaited_count += 1
        while self._awaited_count > MAX_AWAITED:
            self._awaited_count -= len(self._awaited.pop(next(iter(self._awaited))))

    def _is_home(self, address: PageAddress) -> bool:
        if address.target == "/" or (address.site and self._state.home_marks.is_home(address)):
            return True
        return address.target in _INDEX_FILES and not self._state.entry(_root_key(address)).url

    def _possible_homes(self, host: str) -> set[int]:
        """The keys of all the pages for which `_is_home` can hold."""
        led_to = self._state.home_marks.homes(PageAddress(host=host, site=self._state.scope.site_of(host)))
        return {*led_to, *[_cached_page_key(f"http://{host}{target}") for target in ("/", *_INDEX_FILES)]}

    def _sampler(self, host: str) -> Sampler:
        if self._cached_slots > MAX_CACHED_SLOTS:
            self._samplers, self._cached_slots = {}, 0
        if not (sampler := self._samplers.get(host)):
            sampler = self._samplers[host] = Sampler(self._state.text_blocks.hosts.get(_row_key(host)) or HostSample())
            self._cached_slots += sampler.size
        return sampler

    def _note_change(self, host: str, sampler: Sampler) -> None:
        self._state.text_blocks.hosts.set(_row_key(host), sampler.stored if sampler.stored.pages else None)
        if sampler.take_news():
            self._sweeps[host] = None


def _select(blocks: SentBlocks, sampler: Sampler, is_home: bool) -> tuple[bytes, bool]:
    """The cuts, and whether the description stays."""
    has_description = blocks.description != 0 and (is_home or not sampler.spread(blocks.description, 0))
    return selection.select(blocks.hashes, blocks.traits, sampler, is_home), has_description


def _selected(blocks: SentBlocks) -> tuple[bytes, bool]:
    return blocks.cuts, blocks.has_description


def _sampled_traits(blocks: SentBlocks) -> bytes:
    """A quotation is passed over, as a block without words is."""
    traits = bytearray(blocks.traits)
    for candidate in blocks.candidates:
        traits[candidate.block] = traits[candidate.lead] = Trait.WORDLESS
    return bytes(traits)


def _digest(blocks: SentBlocks, cuts: bytes, has_description: bool) -> tuple[int, int, int]:
    return selection.own_digest(blocks.hashes, blocks.digests, cuts), blocks.facts, blocks.description * has_description


def _root_key(address: PageAddress) -> int:
    return _cached_page_key(address.url.removesuffix(address.target) + "/")


def _row_key(host: str) -> int:
    return unsigned(host_key(host))
