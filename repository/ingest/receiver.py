"""Answering gateways: the same code serves a gRPC stream and an embedded index."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple, get_args

from repository.access.blocks import Blocks
from repository.access.grants import UNRESTRICTED, DeniedError, Grant
from repository.codec.errors import FormatError, VersionError
from repository.errors import Error
from repository.index.arrival import arrival_time, read_clock
from repository.index.catalog import Catalog
from repository.index.history import BatchRecord, Event, History, Invalidation, Rejection
from repository.index.pages import Change
from repository.index.writer import NodeWriter
from repository.ingest.catalog_changes import check_audience, sealed_blocks, with_network, with_recovered_blocks
from repository.ingest.claims import Claims, apply_claims
from repository.ingest.index import Index
from repository.ingest.inventory import inventory_piece
from repository.ingest.plan import CommitPlan
from repository.ingest.versions import VersionUpdate
from repository.model import Audience, Batch
from repository.rpc.v1.ingest_pb2 import BlockList, Delivery, Health, Receipt, Refusal
from repository.search.snapshot import Snapshot
from repository.wire.batch import ReceivedBatch, decode_batch, receive_batch

MAX_NAME_CHARACTERS = 255
MAX_HEALTH_BYTES = 16 << 10
MAX_DELIVERY_BATCHES = 256
MAX_CONTACTS = 10_000
MAX_REASONS = 3
MAX_BATCHES_AT_ONCE = 4
"""Decoded batches are large, so other gateways wait their turn."""
_IDENTITY_BYTES = 16

log = logging.getLogger(__name__)


class Contact(NamedTuple):
    at: int
    health: Health


class BatchReceiver:
    def __init__(self, index: Index, *, accept_trial: bool = True) -> None:
        self.contacts: dict[tuple[str, bytes], Contact] = {}
        """The latest contact with each gateway since the start, by network and identity."""
        self.counts: Counter[str] = Counter()
        self._index = index
        self._accept_trial = accept_trial
        self._lock = threading.Lock()
        self._batch_slots = threading.Semaphore(MAX_BATCHES_AT_ONCE)

    def deliver(self, delivery: Delivery, grant: Grant = UNRESTRICTED, unencoded: Sequence[Batch] = ()) -> Receipt:
        """Commit the batches. An exception means that the delivery may succeed later, or with other settings.

        `unencoded` are more of them, from a gateway in this process.
        """
        index = self._index
        check_delivery(delivery, grant, index.catalog, accept_trial=self._accept_trial)
        if with_recovered_blocks(index.catalog, delivery.held_blocks) is not index.catalog:
            self._recover_blocks(delivery.held_blocks)
        now = read_clock()
        claims = Claims(grant.sites, now=now) if len(index.nodes) > 1 else None
        receipt = self.store(delivery, grant, claims, now, unencoded)
        add_settings_and_blocks(receipt, delivery, index.catalog, index.blocks)
        return receipt

    def store(
        self, delivery: Delivery, grant: Grant, claims: Claims | None, now: int, unencoded: Sequence[Batch] = ()
    ) -> Receipt:
        """Commit a delivery that has been checked to its node, and add its batches' claims to `claims`.

        `now` is a clock reading that travels with the delivery, so that every replica judges it alike.
        """
        self._note_contact(delivery, grant)
        receipt = Receipt()
        batches: list[bytes | Batch] = [*delivery.batches, *unencoded]
        for number, data in enumerate(batches):
            with self._batch_slots, self._index.priority.writing():
                refusal = self._receive(data, delivery, grant, claims, now)
            if refusal:
                log.warning("refused from %r of %r: %r", delivery.health.name, delivery.network, refusal.reason)
                self._count(refused_batches=1)
                refusal.batch = number
                receipt.refusals.append(refusal)
        node = self._index.node_of(delivery.network)
        if node and claims:
            self._exchange_claims(claims, self._index.nodes.index(node))
        if node and delivery.settle:
            self._index.link_indexer.settle(node)
        with node.lock if node else self._lock:
            add_invalidations(receipt, delivery, node.history if node else History())
        add_inventory(receipt, delivery, grant, node.pages.snapshot if node else Snapshot)
        receipt.shown.CopyFrom(self._index.shown.since(delivery, grant.sites))
        return receipt

    def _recover_blocks(self, held: BlockList) -> None:
        """The list does not say which blocks were erased, so all are."""
        index, known = self._index, self._index.blocks.digest
        pages = index.change_blocks(lambda catalog: with_recovered_blocks(catalog, held))
        if index.blocks.digest != known:
            log.warning("took back blocks that a restore had lost, which removed %d pages", pages)
            try:
                index.finish_removal(erasing=True)
            except Error as error:
                log.error("%s", error)

    def _exchange_claims(self, claims: Claims, claimant: int) -> None:
        for number, other in enumerate(self._index.nodes):
            if number != claimant and (counter := apply_claims(other, claims, keeps_ties=number < claimant)):
                apply_claims(self._index.nodes[claimant], counter, keeps_ties=claimant < number)

    def _note_contact(self, delivery: Delivery, grant: Grant) -> None:
        health = Health()
        health.CopyFrom(delivery.health)
        health.name = delivery.health.name = (grant.name or health.name)[:MAX_NAME_CHARACTERS]
        with self._lock:
            self.contacts.pop((delivery.network, delivery.gateway), None)
            self.contacts[delivery.network, delivery.gateway] = Contact(read_clock(), health)
            if len(self.contacts) > MAX_CONTACTS:
                del self.contacts[next(iter(self.contacts))]

    def _receive(
        self, data: bytes | Batch, delivery: Delivery, grant: Grant, claims: Claims | None, now: int
    ) -> Refusal | None:
        known = self._index.node_of(delivery.network)
        arrival = arrival_time(now, known.history.last_arrival if known else 0)
        try:
            batch = decode_batch(data, arrival) if isinstance(data, bytes) else receive_batch(data, arrival)
        except VersionError:
            raise  # It can be taken once the repository is upgraded.
        except FormatError as error:
            return self._reject(delivery, str(error))
        if (batch.network, batch.audience) != (delivery.network, delivery.audience):
            return self._reject(delivery, f"it was made for network {batch.network}, audience {batch.audience}")
        if claims is not None:
            # Also for a repeat, whose first arrival may have ended before the other nodes heard of it.
            claims.add(batch)
        node = self._node_for(delivery)
        self._index.merge_scheduler.make_room(node)
        with node.lock:
            if node.history.network(batch.network).has_applied(delivery.gateway, batch.gateway, batch.sequence):
                self._count(repeated_batches=1)
                return None
            if size := len(data) if isinstance(data, bytes) else 0:
                batch.traffic["sent_bytes"] = size  # The gateway cannot put a batch's encoded size inside that batch.
            else:
                batch.traffic.pop("html_bytes", None)  # The report compares the two.
            # Another gateway's batch may have been committed while this one was decoded.
            arrival = arrival_time(arrival, node.history.last_arrival)
            plan = self._commit(node, batch, delivery, grant, arrival, is_spooled=bool(size))
        self._index.note_commit()
        self._count(batches=1, received_bytes=size, received_pages=plan.page_count)
        reasons = [reason for reason, _ in plan.refused.most_common(MAX_REASONS)]
        return Refusal(reason="; ".join(reasons)) if reasons else None

    def _reject(self, delivery: Delivery, reason: str) -> Refusal:
        rejection = Rejection(delivery.gateway, delivery.health.name, read_clock())
        self._node_for(delivery).commit(Change(), Event(network=delivery.network, rejection=rejection))
        return Refusal(reason=reason, whole=True)

    def _node_for(self, delivery: Delivery) -> NodeWriter:
        while not (node := self._index.node_of(delivery.network)):
            self._index.update(lambda catalog: with_network(catalog, delivery.network, delivery.audience))
        check_audience(self._index.catalog, delivery.audience)
        return node

    def _commit(
        self,
        node: NodeWriter,
        batch: ReceivedBatch,
        delivery: Delivery,
        grant: Grant,
        arrival: int,
        *,
        is_spooled: bool,
    ) -> CommitPlan:
        plan = CommitPlan(
            batch, node.pages, node.history, sites=grant.sites, blocks=self._index.blocks, arrival=arrival
        )
        batch_record = BatchRecord(
            gateway=delivery.gateway,
            name=delivery.health.name,
            run=batch.gateway,
            sequence=batch.sequence,
            at=arrival,
            pages=plan.page_count,
            refused=bool(plan.refused),
            sites=grant.sites if plan.removals else (),
            removals=plan.removals,
            traffic=batch.traffic,
            edited=plan.edited,
            edit_counts=plan.edit_counts,
            visits=plan.visits,
            time=plan.time,
            broken=plan.broken,
            repaired=plan.repaired,
        )
        # Without a spool, a crash can keep a trim from the sender's ledger. Its next run must then forget the page.
        changed = plan.changed if is_spooled else [*plan.changed, *batch.trims]
        invalidations = [
            Invalidation(batch.network, changed, delivery.run),
            Invalidation(batch.network, plan.superseded),
        ]
        event = Event(
            network=batch.network,
            batch_record=batch_record,
            invalidations=[invalidation for invalidation in invalidations if invalidation.keys],
            withdrawals=plan.withdrawals,
        )
        versions = VersionUpdate(node)
        if versions.is_in_use or any(site.days for site in delivery.history):
            versions.set_rules(delivery.history, grant.sites, arrival)
            versions.keep(plan.page_edits(), self._index.blocks, grant.sites)
            versions.withdraw(plan.withdrawn(), grant.sites)
        with node.draft(".segment") as name:
            if plan.has_segment:
                with node.storage.writing(name) as write:
                    for chunk in plan.segment_chunks():
                        write(chunk)
            with versions.written(change := plan.change(name)):
                node.commit(change, event, plan.cut)
        return plan

    def _count(self, **counts: int) -> None:
        with self._lock:
            self.counts.update(counts)


def check_delivery(delivery: Delivery, grant: Grant, catalog: Catalog, *, accept_trial: bool) -> None:
    grant.require("ingest")
    if (
        (len(delivery.gateway), len(delivery.run)) != (_IDENTITY_BYTES, _IDENTITY_BYTES)
        or not 0 < len(delivery.network) <= MAX_NAME_CHARACTERS
        or delivery.audience not in get_args(Audience)
        or delivery.health.ByteSize() > MAX_HEALTH_BYTES
        or len(delivery.batches) > MAX_DELIVERY_BATCHES
    ):
        raise Error("the delivery's identity, network, audience, health or number of batches is not valid")
    if grant.network not in (None, delivery.network):
        raise DeniedError(f"the certificate of {grant.name} is for network {grant.network}, not {delivery.network}")
    if delivery.audience == "trial" and not accept_trial:
        raise Error("this repository listens beyond loopback, so it takes no trial pages: use a configuration")
    check_audience(catalog, delivery.audience)


def add_invalidations(receipt: Receipt, delivery: Delivery, history: History) -> None:
    """What the gateway has missed since its bookmark."""
    network, commit = history.network(delivery.network), history.commit_of(delivery.network, delivery.bookmark)
    keys = None if commit is None else network.keys_since(commit, delivery.run)
    receipt.bookmark = history.bookmark(delivery.network)
    receipt.forget_everything = keys is None
    receipt.forget.extend(keys or ())
    if commit is not None and not delivery.batches and (gateway := network.gateways.get(delivery.gateway)):
        receipt.missed_receipt = commit < gateway.last_commit


def add_inventory(receipt: Receipt, delivery: Delivery, grant: Grant, snapshot: Callable[[], Snapshot]) -> None:
    if delivery.HasField("inventory_from"):
        receipt.inventory.CopyFrom(inventory_piece(snapshot(), delivery.network, grant.sites, delivery.inventory_from))


def add_settings_and_blocks(receipt: Receipt, delivery: Delivery, catalog: Catalog, blocks: Blocks) -> None:
    """The operator's delivery settings, and the block list if the gateway's differs."""
    receipt.settings.delivery_mode = catalog.delivery_mode
    receipt.settings.deadline_seconds = catalog.deadline_seconds
    if delivery.blocks_digest != blocks.digest:
        receipt.blocks.CopyFrom(sealed_blocks(catalog))
