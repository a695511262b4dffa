"""`gateway-indexer replay`"""

import gc
import time
from pathlib import Path

import click

from gateway_indexer import heap
from gateway_indexer.cli import options
from gateway_indexer.cli.output import print_json
from gateway_indexer.cli.target import destination_options


@click.command("replay")
@options.captures_argument
@destination_options
@options.state_option
@options.config_option
@options.keylog_option
@options.crawled_from_option
@options.json_option
def command(
    files: tuple[str, ...],
    index: Path | None,
    address: str | None,
    credentials: Path | None,
    state: Path | None,
    config: Path | None,
    keylog: Path | None,
    crawled_from: str | None,
    as_json: bool,
) -> None:
    """Index the public pages in packet captures and crawls.

    Each FILE is pcap, pcapng or WARC, plain or compressed. Several are read as one. - is a capture on standard input.
    """
    from gateway_indexer.cli.workers import start_workers

    workers = start_workers()
    heap.favour_speed(kept_bytes=64 << 20)  # Before the imports, which would set off many collections.

    from gateway_indexer.admission.verdicts import INDEXED, UNCHANGED
    from gateway_indexer.cli.captures import Captures
    from gateway_indexer.cli.summary import advice, refusal_lines
    from gateway_indexer.config.scope import Scope
    from gateway_indexer.delivery.target import Target
    from gateway_indexer.pipeline.gateway import open_gateway
    from gateway_indexer.pipeline.intake import is_body_wanted
    from gateway_indexer.traffic.http.dates import now
    from repository.runtime.wording import counted, size

    settings = options.load_optional_config(config)
    target = Target(index, address, credentials, state).completed_by(settings)
    captures = Captures(files, keylog, settings, crawled_from)
    scope = Scope(settings)
    with (
        captures.reading(lambda exchange: is_body_wanted(exchange, scope, False), show_progress=True) as blocks,
        open_gateway(target, scope, workers, live=False) as (_, pipeline, courier),
    ):
        courier.greet()
        gc.freeze()
        for exchanges in blocks:
            pipeline.feed(exchanges, now())
            courier.tick(time.monotonic())
        while pipeline.queue.catch_up():
            courier.tick(time.monotonic())
        pipeline.flush()
        courier.drain()

    tally, traffic = pipeline.tally, captures.totals
    totals, indexed, unchanged = tally.totals, tally.verdicts[INDEXED], tally.verdicts[UNCHANGED]
    if as_json:
        counts = {name: totals[name] for name in ("exchanges", "pages_removed", "html_bytes", "sent_bytes")}
        print_json(
            {"packets": traffic.packets, "pages_indexed": indexed, "pages_unchanged": unchanged}
            | counts
            | {"encrypted_bytes": traffic.encrypted_bytes, "skipped": tally.skipped, "oddities": captures.oddities}
        )
    else:
        click.echo(f"Read {captures.extent} with {counted(totals['exchanges'], 'HTTP exchange')}.")
        sent = f" in {size(totals['sent_bytes'])} of batches" if totals["sent_bytes"] else ""
        click.echo(
            f"Indexed {counted(indexed, 'page')} ({size(totals['html_bytes'])}){sent};"
            f" {unchanged:,} unchanged, {totals['pages_removed']:,} removed."
        )
        if tally.skipped:
            click.echo("\n".join(("Skipped:", *refusal_lines(tally))))
    if hint := advice(tally, traffic.http_bytes, traffic.encrypted_bytes, captures.oddities):
        click.echo(hint, err=True)
    if captures.is_interrupted:
        raise click.Abort
