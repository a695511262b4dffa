"""`gateway-indexer explain`"""

from dataclasses import asdict
from pathlib import Path

import click

from gateway_indexer.cli import options
from gateway_indexer.cli.output import print_json, printable, say
from gateway_indexer.cli.target import destination_options
from gateway_indexer.config.scope import Scope
from gateway_indexer.delivery.target import Target
from gateway_indexer.state.database import read_state
from gateway_indexer.state.delivery import read_blocks
from gateway_indexer.state.explanation import explain
from repository.access.blocks import Blocks
from repository.index.catalog import read_catalog
from repository.index.storage import Disk


@click.command("explain")
@click.argument("url")
@destination_options
@options.state_option
@options.config_option
@options.json_option
def command(
    url: str,
    index: Path | None,
    address: str | None,
    credentials: Path | None,
    state: Path | None,
    config: Path | None,
    as_json: bool,
) -> None:
    """Say why a page is or is not in the index, and what would change that.

    Run it on the gateway, with the options or the configuration that the gateway runs with.
    """

    settings = options.load_optional_config(config)
    target = Target(index, address, credentials, state)
    if not state:
        target = target.completed_by(settings)
    with read_state(target.state_directory) as db:
        # A gateway hears of a block only while it runs.
        blocks = Blocks(read_catalog(Disk(target.index)).blocks) if target.index else read_blocks(db)
        answer = explain(db, Scope(settings), url, blocks)
    if as_json:
        print_json(asdict(answer))
        return
    lines = {
        "In the index": f"yes, confirmed {answer.confirmed}" if answer.indexed else "no",
        "Last seen": answer.last_seen or ("never" if answer.verdict == "never_seen" else "not recorded"),
        "Verdict": f"{answer.verdict} ({answer.detail})" if answer.detail else answer.verdict,
        "Why": answer.meaning,
        "What to do": answer.remedy,
    }
    say(answer.url)
    for label, text in lines.items():
        if text:
            click.echo(f"  {label + ':':<14}{printable(text)}")
