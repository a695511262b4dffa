"""Making the cluster's records writable again.

After a restart, servers of nats-server 2.9.10 can disagree on a write's sequence number. Some then discard their Raft
log, and never catch up. That can outlast elections, restarts and an upgrade. A stream with one copy has no Raft group,
so the records are cut down to the leader's copy, and copied out again.
"""

import asyncio
from functools import partial

from repository.cluster.shared.key_value import RECORDS_STREAM, put_if_missing
from repository.cluster.shared.layout import SharedLayout
from repository.cluster.shared.stream import Stream
from repository.cluster.transport.bus import HANDOVER_SECONDS, Bus
from repository.cluster.transport.leader import STREAM
from repository.cluster.transport.tasks import retry
from repository.errors import Error, UnavailableError

WAIT_SECONDS = 10.0
"""For every server to be current. Without them all, the copies could not be made again."""


async def repair_records(bus: Bus) -> None:
    """The copy that is kept may lack the last changes. Running front ends and replicas then write those again."""
    shared, stream = SharedLayout(bus), Stream(bus, RECORDS_STREAM)
    layout = await retry(shared.refresh)
    try:
        await retry(Stream(bus, STREAM).check_copies, WAIT_SECONDS)
    except UnavailableError as error:
        raise Error(f"a repair needs every NATS server, but {error}") from None
    records = {subject: await retry(partial(stream.last, subject)) for subject in await retry(stream.subjects)}
    try:
        kept = await _copy_anew(stream, layout.copies)
        if layout.copies > 1:  # That server still numbers its proposals as before, so its copy is replaced too.
            await retry(partial(_depose, stream, kept))
            await _copy_anew(stream, layout.copies)
        for subject, message in records.items():
            if message:  # A server with a new, empty copy may have won the election.
                await retry(partial(put_if_missing, bus, subject, message[1]))
        await retry(partial(shared.update, lambda same: same, rewrite=True))
    except UnavailableError as error:
        raise Error(f"the records may have only one copy now, since {error}; run this again") from None


async def _copy_anew(stream: Stream, copies: int) -> str:
    """Return the name of the server whose copy was kept."""
    await retry(partial(stream.set_copies, 1))
    kept = await retry(partial(stream.check_copies, 1))
    await retry(partial(stream.set_copies, copies))
    await retry(partial(stream.check_copies, copies))
    return kept


async def _depose(stream: Stream, leader: str) -> None:
    if await stream.check_copies() == leader:
        await stream.change_leader()
        await asyncio.sleep(HANDOVER_SECONDS)
        raise UnavailableError(f"{leader} does not hand over")
