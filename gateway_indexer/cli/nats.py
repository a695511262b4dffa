"""The options by which a cluster's members reach NATS."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from gateway_indexer.cli.target import DIRECTORY
from repository.runtime.addresses import Address

if TYPE_CHECKING:
    from repository.cluster.transport.connection import NatsSettings

_Command = TypeVar("_Command", bound=Callable[..., object])


def nats_options(command: _Command) -> _Command:
    """Adds the parameters `nats` and `nats_credentials`."""
    servers = click.option("--nats", metavar="HOST:PORT,...", help="A cluster's NATS servers.")
    credentials = click.option(
        "--nats-credentials", type=DIRECTORY, metavar="DIR", help="A directory made by `certificates --member`."
    )
    return servers(credentials(command))


def nats_settings(nats: str | None, credentials: Path | None) -> "NatsSettings":
    if not nats or not credentials:
        raise click.UsageError("give both --nats and --nats-credentials")

    from repository.cluster.transport.connection import NatsSettings

    return NatsSettings(Address.parse_list(nats), credentials)
