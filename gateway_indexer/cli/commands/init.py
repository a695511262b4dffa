"""`init`: from the sites' addresses to a configuration."""

from __future__ import annotations

import asyncio
import logging
import os
import shlex
import shutil
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_network
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gateway_indexer.cli.output import printable, say, warn
from gateway_indexer.cli.target import DIRECTORY
from repository.errors import Error

if TYPE_CHECKING:
    from gateway_indexer.discovery.draft import SiteDraft
    from gateway_indexer.discovery.legs import Leg
    from gateway_indexer.discovery.public_site import PublicSite

_PROGRAM = "gateway-indexer"
_UNIT_CONFIG = Path("/etc/gateway-indexer/gateway.toml")
_UNIT_INDEX = "/var/lib/gateway-indexer/index"


def _prefixes(text: str | None) -> tuple[str, ...] | None:
    if text is None or not (words := text.replace(",", " ").split()):
        return None
    try:
        return () if text.strip().lower() == "none" else tuple(str(ip_network(word, strict=False)) for word in words)
    except ValueError:
        raise click.BadParameter("write prefixes such as 198.51.100.0/24, with commas between them, or none") from None


@click.command("init")
@click.argument("urls", nargs=-1, required=True, metavar="URL...")
@click.option("--config", type=click.Path(path_type=Path), required=True, metavar="FILE", help="The file to write.")
@click.option("--index", type=DIRECTORY, metavar="DIR", help="Where the index is to be. By default, beside FILE.")
@click.option(
    "--view",
    type=click.Choice(["inside", "same_for_everyone", "off"]),
    help="With same_for_everyone, you state that the sites show insiders no more, so all pages are fetched.",
)
@click.option("--no-login", is_flag=True, help="State that the sites' proxies let everyone through.")
@click.option(
    "--inside",
    callback=lambda _context, _option, text: _prefixes(text),
    metavar="PREFIX,...",
    help="The public prefixes that your own people come from, or none.",
)
@click.option("--yes", "-y", is_flag=True, help="Ask nothing, and take the answers that add no text.")
def command(
    urls: tuple[str, ...],
    config: Path,
    index: Path | None,
    view: str | None,
    no_login: bool,
    inside: tuple[str, ...] | None,
    yes: bool,
) -> None:
    """Find out how each site is served, and write the configuration.

    It sends a few anonymous requests to each URL, and watches this machine's interfaces for them. Watching needs root.
    """
    if sys.platform != "linux":
        raise click.ClickException("init needs Linux, as `run` does")

    from gateway_indexer.discovery.draft import EVERYONE, configuration
    from gateway_indexer.discovery.public_site import candidates, locate

    typed = list(map(candidates, urls))
    _check_writable(config)
    sites = asyncio.run(locate(typed))
    legs = _watch(sites, view, yes)
    drafts = [_draft(site, leg, view, no_login, yes) for site, leg in zip(sites, legs, strict=True)]
    inside = _inside(drafts, inside, yes)
    with config.open("x", encoding="utf-8") as file:
        file.write(configuration(drafts, _index_path(config, index), inside))
    _forecast(config, drafts)
    if inside == EVERYONE:
        click.echo()
        _paragraph(
            "No visit counts yet, since this machine cannot tell your own people from strangers. In the file, set"
            " inside to your public prefixes, or take it out if your people come from private addresses only.",
            "",
        )
    click.echo(f"\nWrote {printable(str(config))}. Start the service with:")
    if config.absolute() == _UNIT_CONFIG:
        click.echo("""  echo 'OPTIONS="--http 127.0.0.1:8080"' >> /etc/default/gateway-indexer  # for a search page""")
        click.echo("  systemctl enable --now gateway-indexer")
    else:
        say(f"  {shlex.join([*_as_started(), 'run', '--config', str(config), '--http', '127.0.0.1:8080'])}")


def _as_started() -> list[str]:
    """The words that start this program again. A checkout's command is not on the PATH, and capture needs the sudo."""
    program = sys.argv[0]
    if Path(program).name != _PROGRAM or shutil.which(_PROGRAM) == program:
        program = _PROGRAM
    return ["sudo", program] if "SUDO_UID" in os.environ else [program]


def _check_writable(config: Path) -> None:
    if os.path.lexists(config):
        raise Error(f"{config} exists already, and init replaces no file: edit it, or name another")
    if not config.parent.is_dir():
        raise Error(f"there is no folder {config.parent}")
    if not os.access(config.parent, os.W_OK):
        raise Error(f"you may not write in {config.parent.absolute()}")


def _index_path(config: Path, index: Path | None) -> str:
    if index:
        return str(index.absolute())
    return _UNIT_INDEX if config.absolute().parent == _UNIT_CONFIG.parent else f"{config.stem}-index"


def _watch(sites: list[PublicSite], view: str | None, yes: bool) -> list[Leg | None]:

    from gateway_indexer.discovery.survey import find_legs
    from gateway_indexer.sources.ring.ring import CapturePrivilegeError

    try:
        return asyncio.run(find_legs(sites))
    except CapturePrivilegeError:
        cause = "finding where to capture needs root, or CAP_NET_RAW"
    if view == "same_for_everyone":
        warn(f"{cause}, so the sites are set up by refresh alone")
    elif yes or not _confirm(f"{cause[0].upper()}{cause[1:]}. Set the sites up by refresh alone, which needs neither?"):
        raise Error(f"{cause}. Run init as root or, to index by refresh alone, give --view same_for_everyone.")
    return [None] * len(sites)


def _draft(site: PublicSite, leg: Leg | None, view: str | None, no_login: bool, yes: bool) -> SiteDraft:
    from gateway_indexer.discovery.draft import SiteDraft

    click.secho(f"\n{printable(site.origin)}", bold=True)
    if leg:
        proxy = f", behind a proxy at {', '.join(leg.proxies)}" if leg.proxies else ""
        servers, ports = ", ".join(leg.servers), ", ".join(map(str, leg.ports))
        _paragraph(f"Served by {servers}, port {ports}{proxy}. Its plain HTTP passes {', '.join(leg.interfaces)}.")
    else:
        between = "the TLS terminator and the server" if site.scheme == "https" else "the visitors and the server"
        _paragraph(
            "No plain HTTP of this site was seen here, so it is set up by refresh alone, which needs no privilege."
            f" To follow visits and edits as they happen, run init as root on the server, or between {between}."
        )
    if leg and leg.proxies and not (no_login or yes):
        no_login = _confirm("  Does the proxy let everyone through, with no login or address list of its own?")
    if not (view or yes):
        _paragraph("A site may show people on your own network more than it shows the public, even with no login.")
        view = "same_for_everyone" if _confirm("  Does this one show every address the same pages?") else None
    return SiteDraft(site, leg, view or "inside", no_login)


def _inside(drafts: list[SiteDraft], stated: tuple[str, ...] | None, yes: bool) -> tuple[str, ...]:
    """Empty where the routing table will do."""
    from gateway_indexer.daemon.topology import find_inside, find_uplinks
    from gateway_indexer.discovery.draft import EVERYONE
    from gateway_indexer.discovery.survey import read_machine

    machine = read_machine()
    guarded = [draft.leg for draft in drafts if draft.leg and draft.view != "same_for_everyone"]
    if stated is None and not all(machine.knows_inside(leg.interfaces) for leg in guarded):
        if not yes:
            click.echo()
            _paragraph("What your own people see must stay out, and this machine cannot tell them from strangers.", "")
            question = "From which public prefixes do they come? Type none if they have private addresses only"
            with _at_terminal():
                stated = click.prompt(question, "", show_default=False, value_proc=_prefixes)
        if stated is None:
            return EVERYONE
    if not stated:
        return ()
    # The key takes the routing table's place.
    captured = {name for draft in drafts if draft.leg for name in draft.leg.interfaces}
    routed = find_inside(machine.routes, find_uplinks(machine.routes), captured)
    return tuple(dict.fromkeys((*stated, *map(str, routed))))


def _forecast(path: Path, drafts: list[SiteDraft]) -> None:

    from gateway_indexer.config.load import load_config
    from gateway_indexer.discovery.sample import take_samples

    logging.getLogger("gateway_indexer.refresh").addHandler(logging.NullHandler())
    config = load_config(path)
    samples = asyncio.run(take_samples(config))
    for draft, site in zip(drafts, config.sites, strict=True):
        sample = samples.get(site.host)
        click.echo(f"\n{click.style(printable(site.host), bold=True)}: {sample or 'Refresh is off.'}")
        for obstacle in (*(sample.obstacles if sample else ()), *draft.obstacles()):
            _paragraph(obstacle, "  - ")


def _confirm(question: str) -> bool:
    """Enter gives the answer that adds no text."""
    with _at_terminal():
        return click.confirm(question, default=False)


@contextmanager
def _at_terminal() -> Iterator[None]:
    try:
        yield
    except click.Abort:
        if sys.stdin.isatty():
            raise
        raise Error("there is no terminal to answer at: give --yes, and perhaps --view or --no-login") from None


def _paragraph(text: str, lead: str = "  ") -> None:
    wrapper = textwrap.TextWrapper(100, lead, " " * len(lead), break_long_words=False, break_on_hyphens=False)
    click.echo(wrapper.fill(printable(text)))
