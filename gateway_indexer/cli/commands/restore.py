"""`restore`: putting a backup in place."""

from pathlib import Path

import click

from gateway_indexer.cli import options
from gateway_indexer.cli.output import say, warn
from gateway_indexer.cli.target import DIRECTORY
from gateway_indexer.state.database import read_state, state_in
from gateway_indexer.state.delivery import read_blocks
from gateway_indexer.state.keys import unsigned
from repository.errors import Error
from repository.ingest.restore import GatewayNews, restore
from repository.runtime.wording import counted


@click.command("restore")
@click.argument("backup", type=DIRECTORY)
@click.option("--index", type=DIRECTORY, required=True, metavar="DIR", help="The index, whose writer must be stopped.")
@options.state_option
def command(backup: Path, index: Path, state: Path | None) -> None:
    """Put a backup in place, and keep the blocks and removals that came after it.

    The index may be damaged or missing. BACKUP is not changed.
    """

    news = _news(state or state_in(index))
    restored = restore(backup, index, news)
    for cause in restored.unreadable:
        warn(f"{cause}, so what it knew of later removals is left to the gateways")
    say(f"Restored {counted(restored.pages, 'page')} to {index}.")
    click.echo(
        f"Left out as removed, blocked or changed since: {restored.left_out:,}."
        f" Kept in a later version: {restored.updated:,}. Blocks: {restored.blocks:,}."
    )


def _news(state: Path | None) -> GatewayNews:

    if not state:
        return GatewayNews()
    changes = "SELECT key, iif(url IS NULL, sent_at, min(sent_at, edited_at)) AS time FROM ledger WHERE time > 0"
    try:
        with read_state(state) as db:
            has_ledger = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'ledger'").fetchone()
            times = {unsigned(key): int(time) for key, time in db.execute(changes)} if has_ledger else {}
            return GatewayNews(read_blocks(db).all, times)
    except Error as error:
        raise Error(f"{error}; the restore needs it for the blocks and removals that it knows") from None
