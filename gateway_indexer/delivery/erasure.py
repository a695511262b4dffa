"""Taking blocked pages' text out of the state of a gateway that writes to an index directory, and is not running."""

from pathlib import Path

from gateway_indexer.state.database import empty_log, open_state, require_state, transaction
from gateway_indexer.state.delivery import UNKNOWN_BOOKMARK, DeliveryState
from gateway_indexer.state.spool import Spool
from repository.codec.errors import FormatError, VersionError
from repository.errors import Error
from repository.ingest.index import Index
from repository.ingest.receiver import BatchReceiver
from repository.rpc.v1.ingest_pb2 import Delivery
from repository.wire.batch import decode_batch


def erase_spooled(state: Path, index: Index) -> None:
    """Deliver what waits, which the index stores without its blocked pages. The gateway hears the answer later."""
    require_state(state)
    with open_state(state) as db:
        spool, stored, receiver = Spool(db), DeliveryState(db), BatchReceiver(index)
        while batches := spool.oldest(spool.newest, 1, 0):
            ((position, data),) = batches.items()
            try:
                batch = decode_batch(data)
            except VersionError:
                raise
            except FormatError:
                batch = None
            if batch:
                delivery = Delivery(
                    gateway=stored.gateway, run=batch.gateway, network=batch.network, audience=batch.audience
                )
                delivery.batches.append(data)
                receiver.deliver(delivery)
            with transaction(db):
                spool.drop(position)
                if not batch:  # Nobody can say which pages it held, so the gateway must forget all.
                    stored.bookmark = UNKNOWN_BOOKMARK
        spool.drop_refused()
        if not empty_log(db):
            raise Error(f"another process is reading {state}, so its log could not be emptied")
