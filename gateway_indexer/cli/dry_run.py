"""Runs captures through the real pipeline with nowhere to send to, and prints each verdict."""

from __future__ import annotations

import hashlib
import json
import sys
from contextlib import closing
from typing import TYPE_CHECKING

import click

from gateway_indexer.admission.verdicts import INDEXED, UNCHANGED, Verdict
from gateway_indexer.cli.captures import Captures
from gateway_indexer.cli.output import printable
from gateway_indexer.cli.summary import advice, refusal_lines
from gateway_indexer.config.scope import Scope
from gateway_indexer.pipeline.pipeline import Pipeline
from gateway_indexer.pipeline.tally import Tally
from gateway_indexer.state.database import scratch_state
from gateway_indexer.state.site_state import SiteState
from gateway_indexer.traffic.http.codings import CodingError, decode_body
from gateway_indexer.traffic.http.dates import now
from gateway_indexer.traffic.http.model import Exchange
from repository.runtime.wording import counted, size

if TYPE_CHECKING:
    from gateway_indexer.config.schema import Config
    from gateway_indexer.extraction.workers import Workers


def dry_run(captures: Captures, config: Config | None, workers: Workers, *, as_json: bool) -> None:
    """A page that waits for a listing is printed when that is settled, so its line may come out of order."""
    facts: dict[int, dict[str, object]] = {}

    def show(exchange: Exchange, verdict: Verdict) -> None:
        if as_json:
            line = json.dumps(facts.pop(id(exchange)) | {"verdict": verdict.reason, "detail": verdict.detail or None})
        else:
            line = f"{verdict.reason:<26} {exchange.status} {exchange.media_type or '-':<24} {exchange.method}"
            line = printable(f"{line} {exchange.url}")
        sys.stdout.write(f"{line}\n")

    def is_wanted(exchange: Exchange) -> bool:
        return _is_text(exchange) or pipeline.wants_body(exchange)

    with (
        scratch_state() as db,
        closing(Pipeline(SiteState(db, Scope(config)), workers, listener=show)) as pipeline,
        captures.reading(is_wanted, show_progress=not sys.stdout.isatty()) as blocks,
    ):
        for exchanges in blocks:
            if as_json:
                facts.update((id(exchange), _facts(exchange)) for exchange in exchanges)
            pipeline.feed(exchanges, now())
        pipeline.flush()
    sys.stdout.flush()
    _summarise(pipeline.tally, captures)
    if captures.is_interrupted:
        raise click.Abort


def _is_text(exchange: Exchange) -> bool:
    return exchange.status == 200 and exchange.method != "HEAD" and exchange.media_type in ("text/html", "text/plain")


def _facts(exchange: Exchange) -> dict[str, object]:
    return {
        "method": exchange.method,
        "url": exchange.url,
        "status": exchange.status,
        "content_type": exchange.media_type,
        "body_sha256": _sha256(exchange),
    }


def _sha256(exchange: Exchange) -> str | None:
    if exchange.body is None or not _is_text(exchange):
        return None
    try:
        body = decode_body(exchange.body, exchange.response_headers.get("content-encoding"))
    except CodingError:
        return None
    return hashlib.sha256(body).hexdigest()


def _summarise(tally: Tally, captures: Captures) -> None:
    traffic = captures.totals
    parts = {"HTTP": traffic.http_bytes, "encrypted": traffic.encrypted_bytes, "other": traffic.other_bytes}
    whole, exchanges = sum(parts.values()), tally.verdicts.total()
    admitted = tally.verdicts[INDEXED] + tally.verdicts[UNCHANGED]
    shares = ", ".join(f"{part / (whole or 1):.1%} {name}" for name, part in parts.items())
    lines = [
        f"{captures.extent} carried {size(whole)}: {shares}."
        if whole or not captures.records
        else f"{captures.extent}.",
        f"{counted(exchanges, 'exchange')}: {admitted:,} admitted ({admitted / (exchanges or 1):.1%}),"
        f" {exchanges - admitted:,} refused.",
        *refusal_lines(tally),
    ]
    if captures.oddities:
        lines.append("In the traffic: " + ", ".join(f"{name} ({n:,})" for name, n in captures.oddities.most_common()))
    if hint := advice(tally, traffic.http_bytes, traffic.encrypted_bytes, captures.oddities):
        lines.append(hint)
    click.echo("\n".join(lines), err=True)
