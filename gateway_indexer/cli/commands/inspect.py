"""`gateway-indexer inspect`"""

from pathlib import Path

import click

from gateway_indexer.cli import options


@click.command("inspect")
@options.captures_argument
@options.config_option
@options.keylog_option
@options.crawled_from_option
@options.json_option
def command(
    files: tuple[str, ...], config: Path | None, keylog: Path | None, crawled_from: str | None, as_json: bool
) -> None:
    """List the exchanges in captures and WARC files, and what would become of each.

    This is a dry run of replay into an empty index: it writes nothing. A summary follows on standard error.
    """
    from gateway_indexer.cli.workers import start_workers

    workers = start_workers()

    from gateway_indexer.cli.captures import Captures
    from gateway_indexer.cli.dry_run import dry_run

    settings = options.load_optional_config(config)
    dry_run(Captures(files, keylog, settings, crawled_from), settings, workers, as_json=as_json)
