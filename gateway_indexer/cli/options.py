"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from gateway_indexer.config.schema import Config

_PATH = click.Path(path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
config_option = click.option("--config", type=_PATH, metavar="FILE", help="The sites to index and their rules.")
keylog_option = click.option("--keylog", type=_PATH, metavar="FILE", help="A TLS key log, to read HTTPS with.")
state_option = click.option(
    "--state",
    type=_PATH,
    metavar="DIR",
    help="The gateway's ledger and spool. By default inside --index, or under $XDG_STATE_HOME.",
)
crawled_from_option = click.option(
    "--crawled-from",
    metavar="ADDRESS",
    help="For WARC files with --config: the crawler's address, as the sites saw it.",
)
captures_argument = click.argument("files", nargs=-1, required=True, metavar="FILE...")


def load_optional_config(path: Path | None) -> Config | None:
    if path is None:
        return None
    from gateway_indexer.config.load import load_config

    return load_config(path)
