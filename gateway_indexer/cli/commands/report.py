"""`report`: charts of what the gateways see."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

import click

from gateway_indexer.cli.operating import through_service
from gateway_indexer.cli.options import json_option
from gateway_indexer.cli.output import print_json, printable, say, warn
from gateway_indexer.cli.target import target_options
from repository.report.charts import Chart, charts, figures, period
from repository.report.model import Report, ReportRequest

_DAY = click.DateTime(["%Y-%m-%d"])
_BAR_COLUMNS = 20
_EIGHTHS = " ▏▎▍▌▋▊▉"


@click.command("report")
@target_options
@click.option("--limit", type=click.IntRange(1, 10_000), default=10, show_default=True, help="Pages in each list.")
@click.option("--since", type=_DAY, metavar="DATE", help="The first day to count, in UTC, such as 2026-01-31.")
@click.option("--until", type=_DAY, metavar="DATE", help="The last day to count.")
@click.option("--link", is_flag=True, help="Print a short-lived link that signs in to the server's console instead.")
@json_option
def command(
    target: Path | str,
    credentials: Path | None,
    limit: int,
    since: datetime | None,
    until: datetime | None,
    link: bool,
    as_json: bool,
) -> None:
    """Chart what the gateways see: popular and changing pages, crawlers, broken links and refusals."""

    if link:
        target = through_service(target)
        if isinstance(target, Path):
            raise click.UsageError("--link needs a running `run --http`, or --repository for a `serve --http`")
        from repository.api.report_client import fetch_link

        page = fetch_link(target, credentials)
        return print_json(asdict(page)) if as_json else say(page.url)
    report = _fetch(target, credentials, ReportRequest.of_days(limit, since and since.date(), until and until.date()))
    if report.behind:
        warn("a node may be behind, so the latest traffic may be missing")
    return print_json(asdict(report)) if as_json else click.echo("\n".join(_lines(report)))


def _fetch(target: Path | str, credentials: Path | None, request: ReportRequest) -> Report:

    if isinstance(target, Path):
        from repository.report.gather import report_on_directory

        return report_on_directory(target, request)

    from repository.api.report_client import fetch_report

    return fetch_report(target, credentials, request)


def _lines(report: Report) -> Iterator[str]:

    yield period(report)
    for figure in figures(report):
        yield f"{click.style(figure.value.rjust(12), bold=True)}  {figure.meaning}"
    for chart in charts(report):
        yield ""
        yield f"{click.style(chart.title, bold=True)}  {click.style(chart.note, dim=True)}"
        yield from _bars(chart) if chart.bars else ["  None."]


def _bars(chart: Chart) -> Iterator[str]:
    """Labels come last, where one of any length or script cannot push the bars out of line."""
    width = max(len(bar.text) for bar in chart.bars)
    for bar in chart.bars:
        whole, eighths = divmod(max(round(chart.length(bar) * _BAR_COLUMNS * 8), bar.value > 0), 8)
        drawn = ("█" * whole + _EIGHTHS[eighths]).ljust(_BAR_COLUMNS + 1)
        label = printable(f"{bar.url or bar.label}  {bar.detail}".rstrip())
        yield f"  {click.style(drawn, fg='cyan')} {bar.text:>{width}}  {label}"
