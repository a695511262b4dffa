"""`refresh`: one pass over a site."""

from pathlib import Path

import click
from tqdm import tqdm

from gateway_indexer.admission.verdicts import INDEXED, UNCHANGED, VERDICTS, remedy_for
from gateway_indexer.cli import options
from gateway_indexer.cli.fetching import open_fetching
from gateway_indexer.cli.output import print_json, warn
from gateway_indexer.cli.summary import refusal_lines
from gateway_indexer.cli.target import destination_options
from gateway_indexer.config.schema import Config
from gateway_indexer.config.scope import Scope, SiteScope
from gateway_indexer.delivery.target import Target
from gateway_indexer.pipeline.tally import Tally
from gateway_indexer.refresh.crawler import Crawler
from gateway_indexer.refresh.pages import UNREACHABLE
from repository.errors import Error
from repository.runtime.wording import counted, size


@click.command("refresh")
@click.argument("site")
@options.config_option
@destination_options
@options.state_option
@click.option("--all", "everything", is_flag=True, help="Fetch every page whole, however lately it was confirmed.")
@options.json_option
def command(
    site: str,
    config: Path | None,
    index: Path | None,
    address: str | None,
    credentials: Path | None,
    state: Path | None,
    everything: bool,
    as_json: bool,
) -> None:
    """Fetch a site's pages once.

    SITE is the host of a configured site. The daemon does this by itself, and holds the state while it runs.
    """
    if (settings := options.load_optional_config(config)) is None:
        raise click.UsageError("give --config FILE, which says how the site may be fetched")
    site_scope = _site(settings, site)
    with open_fetching(Target(index, address, credentials, state).completed_by(settings), settings) as fetching:
        crawler, early_end = fetching.crawler(site_scope), None
        try:
            fetching.run(_one_pass(crawler, everything))
        except (Error, click.Abort) as error:  # The pages so far are kept all the same.
            early_end = error
    _report(fetching.pipeline.tally, crawler, as_json)
    if early_end:
        raise early_end
    if not (report := fetching.pipeline.writer.recorder.coverage.report(crawler.site)).pages_indexed:
        raise Error(report.problem or _why_none_was_fetched(crawler))


def _why_none_was_fetched(crawler: Crawler) -> str:
    reason = next(iter(dict((+crawler.pages.counts).most_common())), "") if crawler.pages.adds_text else "inside_fetch"
    cause = f"{VERDICTS[reason].meaning} {remedy_for(reason, crawler.site)}" if reason in VERDICTS else ""
    return f"{crawler.client.host} has no page in the index. {cause}".strip()


def _site(config: Config, name: str) -> SiteScope:
    site = Scope(config).site_of(name.lower().split("://")[-1].removesuffix("/"))
    if site is None:
        raise click.UsageError(f"{name} is not the host of a configured site")
    if not site.settings.refresh.is_on:
        raise click.UsageError(f"refresh is off for {name}; choose another refresh.view for its site")
    return site


async def _one_pass(crawler: Crawler, everything: bool) -> None:
    with tqdm(desc=crawler.client.host, unit=" pages", leave=False, disable=None) as bar:
        async for remaining in crawler.one_pass(everything=everything):
            bar.total = bar.n + 1 + remaining
            bar.update()


def _report(tally: Tally, crawler: Crawler, as_json: bool) -> None:
    totals, left = tally.totals, +crawler.pages.counts
    indexed, unchanged = tally.verdicts[INDEXED], tally.verdicts[UNCHANGED] + tally.take_count("not_modified")
    if as_json:
        counts = {name: totals[name] for name in ("exchanges", "pages_removed", "html_bytes", "sent_bytes")}
        reasons = {"skipped": tally.skipped, "not_fetched": left}
        print_json({"pages_indexed": indexed, "pages_unchanged": unchanged} | counts | reasons)
    else:
        click.echo(
            f"Indexed {counted(indexed, 'page')} ({size(totals['html_bytes'])}) of {crawler.client.host};"
            f" {unchanged:,} unchanged, {totals['pages_removed']:,} removed."
        )
        if tally.skipped:
            click.echo("\n".join(("Skipped:", *refusal_lines(tally))))
        if left:
            click.echo("Not fetched: " + ", ".join(f"{reason} ({count:,})" for reason, count in left.most_common()))
    if failed := left[UNREACHABLE] + crawler.lists.failures:
        warn(f"{counted(failed, 'URL')} could not be fetched or read; the last failure was: {crawler.client.cause}")
    if not crawler.pages.adds_text:
        warn("the site is seen from inside, so nothing was added; refresh.view has the choices")
