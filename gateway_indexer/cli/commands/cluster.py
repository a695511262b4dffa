"""`cluster`: making a cluster, changing who is in it, and repairing its records."""

from pathlib import Path

import click

from gateway_indexer.cli.nats import nats_options, nats_settings
from gateway_indexer.cli.output import printable
from gateway_indexer.cli.target import DIRECTORY
from repository.runtime.wording import counted


@click.group("cluster")
def command() -> None:
    """Set up a repository on several machines."""


@command.command()
@nats_options
@click.option("--nodes", type=click.IntRange(min=1), metavar="N", help="By default 1, or as many as --index has.")
@click.option("--index", "sources", type=DIRECTORY, multiple=True, metavar="DIR", help="An index to move in.")
@click.option(
    "--copies", type=click.IntRange(1, 5), default=3, show_default=True, help="How many NATS servers keep each stream."
)
def init(
    nats: str | None, nats_credentials: Path | None, nodes: int | None, sources: tuple[Path, ...], copies: int
) -> None:
    """Make the cluster, empty or with the pages, blocks and history of an index."""
    settings = nats_settings(nats, nats_credentials)

    from repository.cluster.membership import create_cluster
    from repository.cluster.transport.bus import connected

    with connected(settings) as bus:
        if warning := bus.connection.server_warning:
            click.echo(warning, err=True)
        nodes, pages = bus.run(create_cluster(bus, copies, nodes, sources))
    click.echo(f"Made a cluster of {counted(nodes, 'node')} with {counted(pages, 'page')}. Start each node's replicas.")


@command.command("add-node")
@nats_options
def add_node(nats: str | None, nats_credentials: Path | None) -> None:
    """Add an empty node, which takes new networks once it has a replica."""
    settings = nats_settings(nats, nats_credentials)

    from repository.cluster import membership
    from repository.cluster.transport.bus import connected

    with connected(settings) as bus:
        click.echo(f"Added node {bus.run(membership.add_node(bus))}. Start its replicas.")


@command.command()
@click.argument("name")
@nats_options
def forget(name: str, nats: str | None, nats_credentials: Path | None) -> None:
    """Take a replica that has been stopped for good off the list."""
    settings = nats_settings(nats, nats_credentials)

    from repository.cluster.membership import forget_replica
    from repository.cluster.transport.bus import connected

    with connected(settings) as bus:
        bus.run(forget_replica(bus, name))
    click.echo(printable(f"Forgot {name}."))


@command.command()
@nats_options
def repair(nats: str | None, nats_credentials: Path | None) -> None:
    """Make NATS take takedowns and snapshots again. Leave every server, replica and front end running."""
    settings = nats_settings(nats, nats_credentials)

    from repository.cluster.repair import repair_records
    from repository.cluster.transport.bus import connected

    with connected(settings) as bus:
        bus.run(repair_records(bus))
    click.echo("The cluster's records can be written. Repeat any takedown that failed.")
