"""Taking blocked pages and their quotations out of a node, and their text off its disk."""

from array import array
from collections import defaultdict
from collections.abc import Set
from itertools import chain

from msgspec.structs import replace

from repository.access.blocks import Blocks
from repository.access.sites import EVERY_SITE
from repository.index.blocked import blocked_key, blocked_pages
from repository.index.history import Event, Invalidation
from repository.index.merge import merge
from repository.index.merge_scheduler import MergeScheduler
from repository.index.pages import NO_LINKS, Change
from repository.index.withdrawals import MAX_BLOCKED, Withdrawal
from repository.index.writer import NodeWriter
from repository.ingest.quoting import linking_pages, live_pages, stored_without_quotes
from repository.ingest.rewriting import Rewrite, invert_rewrites
from repository.ingest.versions import VersionUpdate
from repository.model import Page, page_key
from repository.segment.backlinks import backlinks_of
from repository.segment.merge import merge_segments
from repository.segment.outline import link_key
from repository.text.lost_text import lost_text
from repository.text.quote_hashes import LinkSet

PAGES_A_COMMIT = 1024
MAX_LOST_BYTES = 4 << 20
"""Of the hashes that one pass over the linking pages looks for."""
_INVERSE = bytes([1]) + bytes(255)


def unenforced(node: NodeWriter, blocks: Blocks, earlier: Blocks) -> Blocks:
    """Those of `blocks` that may cover live pages of the node."""
    if node.history.blocks_digest == blocks.digest:
        return Blocks()
    return Blocks({*blocks.all} - {*earlier.all}) if node.history.blocks_digest == earlier.digest else blocks


def enforce(node: NodeWriter, blocks: Blocks, earlier: Blocks, *, has_room: bool = True) -> int:
    """Remove the live pages that `blocks` covers, and return their number. `earlier` saves work if it was enforced.

    Without room for a new segment, a page that quotes them leaves whole, until its gateway sends it again. The link
    index goes too, since there may be no room to retract their votes.
    """
    with node.lock:
        if node.history.blocks_digest == blocks.digest:
            return 0
        new, change, keys = unenforced(node, blocks, earlier), Change(), defaultdict(list)
        # Quotations go first. After a crash the blocked pages, which searches skip, show what is left to cut.
        withdrawals = withdraw_quotes(node, new, has_room=has_room)
        leaving = {location.owner.segment.key(location.number): location for location in node.pages.blocked(new)}
        versions = VersionUpdate(node)
        taken_out = versions.enforce(new, leaving, has_room=has_room) if versions.is_in_use else 0
        for location in leaving.values():
            segment, number = location.owner.segment, location.number
            change.delete(location)
            keys[segment.network(number)].append(segment.key(number))
        if leaving and not has_room:
            change.links = NO_LINKS
        # Gateways forget the pages, so that they send them again if the block is lifted.
        invalidations = [Invalidation(network, removed) for network, removed in keys.items()]
        event = Event(invalidations=invalidations, blocks_digest=blocks.digest, withdrawals=withdrawals)
        with versions.written(change, merging=False):
            node.commit(change, event)
        return len(leaving) + taken_out


def erase(node: NodeWriter, blocks: Blocks, merge_scheduler: MergeScheduler) -> None:
    """Rewrite each segment that holds a blocked page, or a dead version of a page that may have quoted one."""
    with merge_scheduler.paused(node) as check:
        with node.lock:
            VersionUpdate(node).commit_whole()
            segments = [
                (opened, opened.live.translate(_INVERSE))
                for opened in node.pages.segments.values()
                if opened.live_count < len(opened.live)
            ]
            withdrawals = node.history.withdrawals.copy()
        may_have_forgotten = sum(bool(withdrawal.block) for withdrawal in withdrawals.values()) >= MAX_BLOCKED
        # A page that left before it was blocked is known only by its key, which any prefix or site may cover.
        has_patterns = any(block.kind != "url" for block in blocks.all)
        targets = [link for link, withdrawal in withdrawals.items() if withdrawal.block or has_patterns]
        targets += [blocked_key(block) for block in blocks.all if block.kind == "url"]
        held = [[*map(opened.segment.key, blocked_pages(opened.segment, blocks))] for opened, _ in segments]
        # A version that was taken out of history may still be in its segment, as a dead page.
        edited = [page_key(f"://{block.pattern.rpartition('@')[0]}") for block in blocks.versions]
        for (opened, dead), keys in zip(segments, held, strict=True):
            keys += [key for key in edited if (number := opened.segment.find(key)) is not None and dead[number]]
        targets += chain(edited, *held)
        for (opened, dead), keys in zip(segments, held, strict=True):
            if keys or may_have_forgotten or any(linking_pages([(opened.segment, dead)], key, 1) for key in targets):
                merge(node, [opened.name], check)
    node.start_journal()  # The old one lists retracted votes, and a dictionary would give their words.


def withdraw_quotes(
    node: NodeWriter, blocks: Blocks, *, has_room: bool = True, spared: Set[int] = frozenset()
) -> dict[int, Withdrawal]:
    """Cut what pages quote of the blocked ones, unless they are `spared`. Return what the node should remember."""
    # A page that has only just left can still be kept from coming back as a quotation.
    remembered = {
        link: replace(recent, block=block, sites=EVERY_SITE)
        for block in blocks.all
        if block.kind == "url" and (recent := node.history.withdrawals.get(link := link_key(blocked_key(block))))
    }
    blocked = sorted((owner.segment.key(number), owner, number) for owner, number in node.pages.blocked(blocks))
    skipped = {key for key, _, _ in blocked} | spared
    withdrawals, size = {}, 0
    for count, (key, owner, number) in enumerate(blocked, 1):
        is_needed = count <= MAX_BLOCKED or _is_linked(node, key, skipped)
        if is_needed and (lost := lost_text(page := owner.segment.page(number), [])):
            withdrawal = withdrawals[link_key(key)] = Withdrawal(lost, EVERY_SITE, 0, blocks.covering(page.url))
            size += len(lost.runs) + len(lost.names)
            if count <= MAX_BLOCKED:
                remembered[link_key(key)] = withdrawal.shortened()
        if size > MAX_LOST_BYTES or count == len(blocked):
            _cut_quotes(node, withdrawals, skipped, has_room)
            withdrawals, size = {}, 0
    return remembered


def _is_linked(node: NodeWriter, target: int, skipped: Set[int]) -> bool:
    return any(key not in skipped for key, _, _ in linking_pages(live_pages(node.pages), target, len(node.pages)))


def _cut_quotes(node: NodeWriter, withdrawals: dict[int, Withdrawal], skipped: Set[int], has_room: bool) -> None:
    """Read each linking page once, in the order of the records, since neighbours share a compressed block."""
    withdrawn = LinkSet(withdrawals)

    def bearing_on(links: "array[int]") -> list[tuple[int, Withdrawal]]:
        return [(link, withdrawals[link]) for link in withdrawn.among(links)]

    pages: dict[int, Page] = {}
    for opened in list(node.pages.segments.values()):
        segment = opened.segment
        for number in backlinks_of(segment).linking(withdrawals, bytes(opened.live)):
            key = segment.key(number)
            if key not in skipped and (kept := stored_without_quotes(segment, number, bearing_on)):
                pages[key] = kept
                if len(pages) == PAGES_A_COMMIT:
                    _replace(node, pages, has_room)
                    pages = {}
    _replace(node, pages, has_room)


def _replace(node: NodeWriter, pages: dict[int, Page], has_room: bool) -> None:
    change, rewrites = Change(), {}
    for key, location in node.pages.locate(set(pages)).items():
        owner, number = location
        change.delete(location)
        rewrites[key] = Rewrite(pages[key], owner.segment.network(number), owner.visit_rates[number])
    if rewrites and not has_room:
        change.links = NO_LINKS
        node.commit(change, Event(invalidations=[Invalidation(page.network, [key]) for key, page in rewrites.items()]))
    elif rewrites:
        sources, rates = invert_rewrites(rewrites)
        with node.draft(".segment") as name:
            with node.storage.writing(name) as write:
                merge_segments(sources, write)
            change.add(name, b"\1" * len(rates), array("d", rates))
            node.commit(change, Event(), cut=rewrites)
