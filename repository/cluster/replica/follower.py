"""Applying a node's log to a replica, and recovering when the log or the replica has gone wrong."""

import asyncio
import logging
import math
import time
from contextlib import suppress
from hashlib import blake2b

import msgspec

from repository.cluster.replica.digests import DigestHistory, diverged_at
from repository.cluster.replica.peers import Peers
from repository.cluster.replica.replica_index import ReplicaDirectory, ReplicaIndex
from repository.cluster.shared import requests
from repository.cluster.shared.entries import ClaimEntry, EntryResult, LogPosition, ReplicaState, ResendEntry
from repository.cluster.shared.layout import PinnedLayout
from repository.cluster.shared.log import Log, LogReader, LostPositionError
from repository.cluster.shared.snapshots import DamagedSnapshotError, SnapshotManifest, Snapshots
from repository.cluster.transport.leader import LEADER_LEASE_SECONDS
from repository.cluster.transport.tasks import RETRY_SECONDS
from repository.errors import Error, UnavailableError
from repository.ingest.claims import Claims

POLL_SECONDS = 0.5
"""The pause of an idle follower. A request that needs a later entry ends it."""
RENEW_SECONDS = 1.0
COMPARE_SECONDS = 0.3
STUCK_SECONDS = 2.0
MAX_RESULTS_KEPT = 256

log = logging.getLogger(__name__)


class Follower:
    def __init__(
        self, directory: ReplicaDirectory, node_log: Log, snapshots: Snapshots, layout: PinnedLayout, peers: Peers
    ) -> None:
        self.lock = asyncio.Lock()
        """Held while the index changes."""
        self.through = 0
        """The index has every entry up to this sequence number."""
        self.confirmed_at = -math.inf
        """The index has every entry that was committed before this moment."""
        self.results: dict[bytes, EntryResult] = {}
        self.history = DigestHistory()
        self.failure = ""
        """Why an entry cannot be applied, through no fault of NATS."""
        self.delay = ""
        """Why the log cannot be read."""
        self._directory, self.log, self.snapshots = directory, node_log, snapshots
        self.layout, self.peers = layout, peers
        self._reader: LogReader | None = None
        self._wanted = self._applied = 0
        self._wanted_at = -math.inf
        self._needs_comparing = False
        self._outranked_by: set[str] = set()
        self._wake, self._moved = asyncio.Event(), asyncio.Condition()
        self._restart()

    @property
    def replica(self) -> ReplicaIndex:
        if not self._directory.replica:
            cause = f", but {self.delay}" if self.delay else ""
            raise UnavailableError(self.failure or f"it is fetching a snapshot{cause}")
        return self._directory.replica

    @property
    def has_index(self) -> bool:
        return bool(self._directory.replica)

    @property
    def remembers_since(self) -> float:
        return self._directory.remembers_since

    @property
    def is_in_touch(self) -> bool:
        return time.monotonic() - self.confirmed_at < requests.LEASE_SECONDS

    @property
    def is_sound(self) -> bool:
        """Whether the entries that it has applied are those that its peers have, as far as it can know."""
        return not (self._needs_comparing or self._outranked_by)

    @property
    def is_outranked(self) -> bool:
        return bool(self._outranked_by)

    @property
    def trouble(self) -> str:
        """What `status` says of it."""
        if self._outranked_by:
            return f"it lacks entries that {min(self._outranked_by)} has, and waits for that replica's snapshot"
        if self.failure or self.is_in_touch:
            return self.failure
        return f"it is out of touch: {self.delay}" if self.delay else "it is catching up"

    def progress(self) -> requests.Progress:
        replica = self._directory.replica
        state = replica.state if replica else ReplicaState(b"", None, 0)
        saved = replica.saved_position if replica else None
        needed = saved.first.sequence if saved else 0
        is_running = bool(replica) and not self.failure
        return requests.Progress(state.generation, self.history.entries[-1], state.erased_by, needed, is_running)

    async def reach(self, sequence: int, seconds: float | None) -> bool:
        """Wait until every entry up to `sequence` is applied, or all that the log has. False if the time runs out."""
        now = time.monotonic()

        def has_reached() -> bool:
            return self.is_sound and (self.through >= sequence or self.confirmed_at >= now)

        if not has_reached():
            self._wanted, self._wanted_at = max(self._wanted, sequence), now
            self._wake.set()
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds), self._moved:
                    await self._moved.wait_for(has_reached)
        return has_reached()

    async def wait_for_index(self) -> None:
        while not self._directory.replica:
            await asyncio.sleep(POLL_SECONDS)

    async def follow(self) -> None:
        while True:
            self._wake.clear()
            try:
                async with self.lock:
                    is_idle = await self._poll()
                self.failure = self.delay = ""
            except UnavailableError as error:
                if not self.delay:
                    log.warning("cannot read the log: %s", error)
                # JetStream may come back without other nodes' last messages, and give their numbers to ours.
                self.delay, self.through = str(error), self._applied
                await asyncio.sleep(RETRY_SECONDS)
                await self.log.wait_for_leader()
            except Exception as error:
                if str(error) != self.failure:
                    log.error("cannot follow the log: %s", error, exc_info=not isinstance(error, Error | OSError))
                self.failure, self._reader = str(error), None
                await asyncio.sleep(STUCK_SECONDS)
            else:
                if is_idle:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._wake.wait(), POLL_SECONDS)

    async def _poll(self) -> bool:
        """Return whether there is nothing more to do for now."""
        if not self._directory.replica:
            await self._install((await self.snapshots.record.read())[0])
        try:
            is_at_end = await self._read()
            if (is_at_end and self._is_wanted) or time.monotonic() - self.confirmed_at > RENEW_SECONDS:
                await self._confirm()
        except LostPositionError:
            await self.rejoin()
            return False
        return is_at_end and not self._is_wanted

    @property
    def _is_wanted(self) -> bool:
        return self._wanted > self.through and self._wanted_at > self.confirmed_at

    async def _read(self) -> bool:
        """Apply some entries, and return whether the log ends with them."""
        reader = self._reader = self._reader or LogReader(self.log, self.replica.state.position)
        entries, is_at_end = await reader.read()
        # The log may have another leader by now, with another copy.
        self._needs_comparing |= bool(entries) and time.monotonic() - self.confirmed_at > LEADER_LEASE_SECONDS
        for position, entry in entries:
            self.results[position.last.entry] = await asyncio.to_thread(self.replica.apply, position, entry)
            if len(self.results) > MAX_RESULTS_KEPT:
                del self.results[next(iter(self.results))]
            self._applied = position.last.sequence
            self.history.add(self._applied, self.replica.state.digest)
            self.through = max(self.through, self._applied)
            await self._notify()
        if not entries and not self.replica.is_state_saved:
            await asyncio.to_thread(self.replica.save_state)
        return is_at_end

    async def _confirm(self) -> None:
        """Catch up with a leader that is sure to be one. Reading alone cannot tell it from one that was deposed."""
        now, end = time.monotonic(), await self.log.end()
        while self._applied < end and not await self._read():
            pass
        if self._needs_comparing:
            await self.compare(await self.peers.ask(requests.GetProgress(self.progress()), COMPARE_SECONDS))
            self._needs_comparing = False
        self.through = max(end, self._applied)
        if self.is_sound:
            self.confirmed_at = now
            self._directory.note_caught_up()
        if self._wanted_at <= now:
            self._wanted = 0
        await self._notify()

    def differs_from(self, theirs: requests.Progress) -> bool:
        return theirs.generation == self.progress().generation and self.history.contradicts(theirs.last)

    async def compare(self, answers: dict[str, tuple[requests.Progress, bool]]) -> None:
        """Where a peer has applied other entries, the one that is right passes its index on. Hold `lock`."""
        self._outranked_by &= set(self.peers.names)
        for name, (theirs, says_it_differs) in answers.items():
            generation = self.replica.state.generation
            is_outranked = theirs.generation > generation
            if theirs.generation == generation and (says_it_differs or self.differs_from(theirs)):
                ours, others = self.history.entries, await self.peers.replicas.call(name, requests.GetDigests())
                is_outranked = (diverged_at(others, ours), name) < (diverged_at(ours, others), self.peers.own_name)
                if not is_outranked:
                    log.warning("NATS gave %s other entries than this replica: passing these on in a snapshot", name)
                    await self._start_generation(self.replica.state.position)
            (self._outranked_by.add if is_outranked else self._outranked_by.discard)(name)

    async def rejoin(self) -> None:
        """Either install the snapshot or keep the local index, whichever has more. Hold `lock`."""
        self._forget_position()  # Meanwhile, queries must report the replica as behind.
        await self.layout.refresh()  # Another cluster's log must not be taken for one that has lost entries.
        # A new leader may not have read its own log yet. Once it has stored an entry, it has.
        await self.log.append(ClaimEntry(Claims(())))
        state = self.replica.state
        is_in_log = await self.log.holds(*state.position or ())
        oldest = await self.log.first_from(1)
        manifest, _ = await self.snapshots.record.read()
        if is_in_log:
            if manifest.state.generation > state.generation:
                await self._install(manifest)
            return
        was_trimmed = bool(oldest and state.position and oldest.message_id.sequence > state.position.first.sequence)
        if (
            was_trimmed and manifest.state.progress > state.progress
        ) or manifest.state.generation >= self._next_generation:
            await self._install(manifest)
            return
        if was_trimmed:
            await self._defer_to_peers(state)
        log.warning("JetStream has lost entries that this replica holds: passing them on in a snapshot")
        await self._start_generation(None)

    async def _defer_to_peers(self, state: ReplicaState) -> None:
        """Neither the log nor the snapshot has what follows this replica's last entry, but a peer may."""
        answers = await self.peers.ask(requests.GetProgress(self.progress()))
        further = [
            name for name, (each, _) in answers.items() if (each.generation, each.last.sequence) > state.progress
        ]
        if further:
            await self.peers.request_snapshot()
            raise Error(f"the log lacks entries that {min(further)} has, so it waits for that replica's snapshot")
        if silent := set(self.peers.names) - answers.keys():
            raise Error(f"the log lacks entries that {min(silent)} may have: start that, or use `cluster forget`")

    @property
    def _next_generation(self) -> tuple[int, int]:
        return self.replica.state.generation[0] + 1, self.replica.node.history.commit

    async def _start_generation(self, position: LogPosition | None) -> None:
        """Go on from `position` with the local index. Other replicas take its next snapshot."""
        state, generation = self.replica.state, self._next_generation
        await self.log.append(ResendEntry())  # Bookmarks from before and after cannot be compared.
        # Not random, so that replicas with the same commits choose the same epoch.
        epoch = blake2b(state.epoch + repr(generation).encode(), digest_size=8).digest()
        self.replica.set_state(msgspec.structs.replace(state, epoch=epoch, position=position, generation=generation))
        await asyncio.to_thread(self.replica.save_state)
        self._restart()

    async def _install(self, manifest: SnapshotManifest) -> None:
        try:
            await self.snapshots.fetch(manifest, self._directory.incoming)
        except DamagedSnapshotError as error:
            if (await self.snapshots.record.read())[0] != manifest:
                raise UnavailableError("the snapshot was replaced meanwhile") from None
            await self.snapshots.try_another_copy()
            await self.peers.request_snapshot([error.file])
            raise Error(f"{error}, so it waits for another replica to upload that") from None
        self._forget_position()
        await asyncio.to_thread(self._directory.adopt_incoming, manifest.state)
        self._restart()
        self._outranked_by.clear()
        log.info("started from a snapshot of %d pages", len(self.replica.node.pages))

    def _restart(self) -> None:
        """Read on from the index's own position."""
        self._forget_position()
        if replica := self._directory.replica:
            self.history = DigestHistory(replica.state.progress[1], replica.state.digest)

    def _forget_position(self) -> None:
        self._reader, self._needs_comparing = None, True
        self.through = self._wanted = self._applied = 0

    async def _notify(self) -> None:
        async with self._moved:
            self._moved.notify_all()
