"""What a batch changes in a node. Nothing here touches the disk."""

from array import array
from collections import Counter
from functools import partial

from repository.access.blocks import Blocks
from repository.access.sites import EVERY_SITE, covers, host_of
from repository.index.arrival import held_time
from repository.index.history import History
from repository.index.pages import Change, NodePages, PageLocation
from repository.index.withdrawals import Withdrawal
from repository.ingest.quoting import MAX_QUOTING_BYTES, BatchWithdrawals, stored_without_quotes, without_quotes
from repository.ingest.rewriting import Rewrite, invert_rewrites
from repository.ingest.versions import PageEdit
from repository.model import Page
from repository.search.visits import NEVER_VISITED, add_visits
from repository.segment.merge import merge_segments
from repository.segment.segment import Segment
from repository.text.blocks import keep_blocks
from repository.wire.batch import ReceivedBatch


class CommitPlan:
    """Settles each removal, page, visit and trim of a batch. Of all that is known of a page, the latest capture wins.

    Between equal times a removal wins, and otherwise the later arrival.
    """

    def __init__(
        self,
        batch: ReceivedBatch,
        pages: NodePages,
        history: History,
        *,
        sites: tuple[str, ...],
        blocks: Blocks,
        arrival: int,
    ) -> None:
        self.removals: dict[int, int] = {}
        self.changed: list[int] = []
        """Pages that other gateways may hold another version of."""
        self.edited: list[int] = []
        self.visits: dict[int, int] = {}
        """Those that counted."""
        self.superseded: list[int] = []
        """Pages whose change in this batch was not applied, so the sender must forget them too."""
        self.cut: set[int] = set()
        """Stored pages that come back with only less text."""
        self.refused: Counter[str] = Counter()
        self._batch, self._sites, self._blocks = batch, sites, blocks
        self._network = history.network(batch.network)
        self._arrival = arrival
        # Visits fade towards the node's time. If a wrong clock left that ahead, today's would count for nothing.
        self.time = pages.time if pages.time > arrival else batch.time
        self._change = Change(time=self.time)
        self._segment = Segment(batch.segment, "a batch") if batch.segment else None
        keys = [self._segment.key(number) for number in range(len(self._segment))] if self._segment else []
        self._existing = pages.locate({*keys, *batch.removals, *batch.visits, *batch.edits, *batch.trims})
        self._stored = self._existing.copy()
        self._lost_at: dict[int, int] = {}
        """The capture time at which each page may have lost text."""
        self._withdrawn: set[int] = set()
        self._accepted: dict[int, float] = {}
        """The visit rate of each accepted page, in the batch's order."""
        self._numbers = {key: number for number, key in enumerate(keys)}
        self._rewrites: dict[int, Rewrite] = {}
        """Pages that have been cut. They are in neither `_accepted` nor `_existing`."""

        for key, time in batch.removals.items():
            self._remove(key, time)
        segment = self._segment
        self._live = bytearray([self._add(segment, number, key) for number, key in enumerate(keys)] if segment else [])
        self.page_count = len(self._accepted)
        self.edit_counts = {key: count for key, count in batch.edits.items() if self._counts_edits(key, count)}
        for key, count in batch.visits.items():
            self._visit(key, count)
        for key, (time, hashes) in batch.trims.items():
            self._trim(key, time, hashes)
        withdrawals = BatchWithdrawals(pages, history.withdrawals, sites, blocks)
        self._cut_quotes(pages, withdrawals)
        self.withdrawals = withdrawals.to_remember()
        self._inverted, self._rewritten_rates = invert_rewrites(self._rewrites)

    @property
    def has_segment(self) -> bool:
        return bool(self._accepted or self._rewrites)

    @property
    def broken(self) -> list[int]:
        """The URLs that answered 404 or 410, but for those where a later capture shows a page."""
        present = self._existing.keys() | self._accepted.keys() | self._rewrites.keys()
        return [key for key, is_broken in self._batch.broken.items() if is_broken and key not in present]

    @property
    def repaired(self) -> list[int]:
        working = [key for key, is_broken in self._batch.broken.items() if not is_broken]
        return [key for key in (*working, *self._accepted, *self._rewrites) if key in self._network.broken]

    def withdrawn(self) -> dict[int, PageLocation | None]:
        """The pages that their site has withdrawn, even if they are back at once, and where each was stored."""
        return {key: self._stored.get(key) for key in self._withdrawn}

    def page_edits(self) -> dict[int, PageEdit]:
        edits = {}
        for key, (owner, number) in self._stored.items():
            if key not in self._existing and key not in self._withdrawn:
                old, new = owner.segment.page(number), current.page if (current := self._current(key)) else None
                edits[key] = PageEdit(old, new, None if new and new.text == old.text else self._lost_at.get(key))
        return edits

    def segment_chunks(self) -> list[bytes]:
        """The new segment's file. The text of a page that was turned away or cut never reaches the disk."""
        if not self._rewrites and all(self._live):
            return [self._batch.segment]
        sources = [(self._segment, bytes(self._live))] if self._segment else []
        chunks: list[bytes] = []
        merge_segments(sources + self._inverted, chunks.append)
        return chunks

    def change(self, segment_name: str) -> Change:
        if rates := array("d", [*self._accepted.values(), *self._rewritten_rates]):
            self._change.add(segment_name, b"\1" * len(rates), rates)
            self._change.unlinked += len(rates)
        return self._change

    def _remove(self, key: int, time: int) -> None:
        old = self._existing.get(key)
        if old and not self._owns(old):
            return
        self.removals[key] = time
        if old and self._seen_at(old) > time:
            self.superseded.append(key)
            return
        self._withdrawn.add(key)
        if old:
            self._change.delete(self._existing.pop(key))
            self.changed.append(key)
            self._lost_at[key] = time

    def _add(self, segment: Segment, number: int, key: int) -> bool:
        url, seen_at, old = segment.url(number), segment.seen_at(number), self._existing.get(key)
        host = host_of(url)
        if not self._may_write(host) or (old and not self._owns(old)) or url in self._blocks:
            return self._supersede(key)
        if old:
            return self._replace(old, segment, number, key)
        tables = [table for sites, table in self._network.tombstones.items() if covers(sites, host)]
        removed_at = [held_time(table.times[key], self._arrival) for table in tables if key in table.times]
        removed_at += [self.removals[key]] if key in self.removals else []
        if any(time >= seen_at for time in removed_at):
            return self._supersede(key)
        horizons = [table.horizon for table in tables if table.horizon is not None]
        if any(held_time(time, self._arrival) >= seen_at for time in horizons):
            self.refused["pages are older than the oldest removal that the index remembers"] += 1
            return self._supersede(key)
        if removed_at:
            self.changed.append(key)
        self._accepted[key] = NEVER_VISITED
        return True

    def _replace(self, old: PageLocation, segment: Segment, number: int, key: int) -> bool:
        # An equal version invalidates nothing. Otherwise two gateways would make each other resend a page for ever.
        ours, theirs = old.owner.segment.page(old.number), segment.page(number)
        differs = (ours.text, ours.links) != (theirs.text, theirs.links)
        if self._seen_at(old) > segment.seen_at(number):
            return differs and self._supersede(key)
        if differs:
            self.changed.append(key)
            self.edited.append(key)
        if (ours.text, ours.description) != (theirs.text, theirs.description):
            self._lost_at[key] = theirs.seen_at
        self._change.delete(self._existing.pop(key))
        self._accepted[key] = old.owner.visit_rates[old.number]
        return True

    def _counts_edits(self, key: int, count: int) -> bool:
        """One edit of a stored page shows in `edited`, unless another gateway has reported it already."""
        if key in self._accepted:
            return count > (key in self._stored)
        return count > 1 and key in self._existing and self._owns(self._existing[key])

    def _visit(self, key: int, count: int) -> None:
        if count <= 0:
            return
        if key in self._accepted:
            self._accepted[key] = add_visits(self._accepted[key], count, self.time)
            self.visits[key] = count
        elif (location := self._existing.get(key)) and self._owns(location):
            rate = add_visits(location.owner.visit_rates[location.number], count, self.time)
            self._change.visit_rates.setdefault(location.owner.name, {})[location.number] = rate
            self.visits[key] = count

    def _trim(self, key: int, time: int, hashes: "array[int]") -> None:
        current = self._current(key)
        if not current or not self._may_write(host_of(current.page.url)):
            return
        if held_time(current.page.seen_at, self._arrival + 1) > time:  # It may have come with this batch.
            return
        kept = keep_blocks(current.page, hashes, hashes.itemsize)
        if kept is not current.page:
            if kept and key in self._existing:
                self.cut.add(key)
            self._take_out(key)
            if kept:
                self._rewrites[key] = current._replace(page=kept)
            else:
                self.removals[key] = time
            if key not in self._batch.template_trims:
                self._lost_at[key] = time

    def _cut_quotes(self, pages: NodePages, withdrawals: BatchWithdrawals) -> None:
        segment = self._segment
        arrived = [(segment, bytes(self._live))] if segment else []
        for key, time in self._lost_at.items():
            if key in self._stored:
                new = self._current(key)
                withdrawals.note(key, self._stored[key], new.page if new else None, time, arrived)
        if not withdrawals:
            return
        for key, rewrite in list(self._rewrites.items()):
            self._cut(key, withdrawals.bearing_on(rewrite.page.links, rewrite.page.seen_at, is_new=True))
        for key in list(self._accepted):
            assert segment
            number = self._numbers[key]
            self._cut(key, withdrawals.bearing_on(segment.outline(number)[1], segment.seen_at(number), is_new=True))
        self._existing |= pages.locate(withdrawals.quoting.keys() - self._stored.keys())
        room, bearing_on = MAX_QUOTING_BYTES, partial(withdrawals.bearing_on, seen_at=0, is_new=False)
        for key in withdrawals.quoting:
            if room > 0 and (location := self._existing.get(key)):
                start, end = location.owner.segment.texts.bounds(location.number)
                room -= end - start
                if kept := stored_without_quotes(location.owner.segment, location.number, bearing_on):
                    self._rewrites[key] = self._as_rewrite(kept, location)
                    self._take_out(key)
                    self.cut.add(key)

    def _cut(self, key: int, withdrawals: list[tuple[int, Withdrawal]]) -> None:
        if withdrawals and (current := self._current(key)):
            kept = without_quotes(current.page, key, withdrawals)
            if kept is not current.page:
                self._take_out(key)
                self._rewrites[key] = current._replace(page=kept)

    def _current(self, key: int) -> Rewrite | None:
        """The page as it would be if the plan ended here."""
        if key in self._accepted and self._segment:
            return Rewrite(self._segment.page(self._numbers[key]), self._batch.network, self._accepted[key])
        if location := self._existing.get(key):
            return self._as_rewrite(location.owner.segment.page(location.number), location)
        return self._rewrites.get(key)

    def _as_rewrite(self, page: Page, location: PageLocation) -> Rewrite:
        owner, number = location
        rate = self._change.visit_rates.get(owner.name, {}).get(number, owner.visit_rates[number])
        return Rewrite(page, owner.segment.network(number), rate)

    def _take_out(self, key: int) -> None:
        if self._accepted.pop(key, None) is not None:
            self._live[self._numbers[key]] = False
        elif location := self._existing.pop(key, None):
            self._change.delete(location)

    def _seen_at(self, location: PageLocation) -> int:
        return held_time(location.owner.segment.seen_at(location.number), self._arrival)

    def _owns(self, location: PageLocation) -> bool:
        return self._sites == EVERY_SITE or self._may_write(host_of(location.owner.segment.url(location.number)))

    def _may_write(self, host: str) -> bool:
        if covers(self._sites, host):
            return True
        self.refused[f"the gateway's certificate does not name {host}"] += 1
        return False

    def _supersede(self, key: int) -> bool:
        self.superseded.append(key)
        return False
