"""`serve`: the repository's daemon."""

from pathlib import Path

import click

from gateway_indexer.cli.target import DIRECTORY


@click.command("serve")
@click.option("--index", type=DIRECTORY, required=True, metavar="DIR", help="The index, which is made if need be.")
@click.option("--listen", default="127.0.0.1:7700", show_default=True, metavar="HOST:PORT", help="Where to offer gRPC.")
@click.option("--nodes", type=click.IntRange(min=1), metavar="N", help="Spread the networks over N inverted files.")
@click.option(
    "--credentials",
    type=DIRECTORY,
    metavar="DIR",
    help="A directory made by `certificates --server`. Needed off loopback.",
)
@click.option("--metrics", metavar="HOST:PORT", help="Where to offer Prometheus metrics.")
def command(index: Path, listen: str, nodes: int | None, credentials: Path | None, metrics: str | None) -> None:
    """Run the repository: take batches from gateways, and answer searches."""
    from repository.addresses import Address
    from repository.daemon import Settings, serve

    settings = Settings(index, Address.parse(listen), nodes, credentials, Address.parse(metrics) if metrics else None)
    serve(settings, announce=click.echo)
