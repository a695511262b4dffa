"""`status`: what an index holds, and how its gateways are doing."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
from google.protobuf.message import Message

from gateway_indexer.cli.operating import fetch_status
from gateway_indexer.cli.options import json_option
from gateway_indexer.cli.output import print_json, say
from gateway_indexer.cli.target import target_options
from repository.rpc.v1.admin_pb2 import GatewayStatus, ReplicaStatus, Status
from repository.rpc.v1.ingest_pb2 import SiteCoverage
from repository.runtime.wording import age, counted, size


@click.command("status")
@target_options
@json_option
def command(target: Path | str, credentials: Path | None, as_json: bool) -> None:
    """Show an index's nodes and replicas, and each gateway's last contact, backlog, drops and pages."""
    status = fetch_status(target, credentials)
    if as_json:
        print_json(_as_json(status))
    else:
        for line in _lines(status):
            say(line)


def _as_json(status: Status) -> dict[str, object]:
    return {
        "audience": status.audience,
        "pages": sum(node.pages for node in status.nodes),
        "nodes": list(map(_fields, status.nodes)),
        "networks": [{"name": each.name, "node": each.node, "traffic": dict(each.traffic)} for each in status.networks],
        "gateways": [_gateway_json(gateway) for gateway in status.gateways],
        "replicas": [_replica_json(replica) for replica in status.replicas],
        "blocks": len(status.blocks),
        "delivery_mode": status.settings.delivery_mode or None,
        "deadline_seconds": status.settings.deadline_seconds or None,
        "merge_failure": status.merge_failure or None,
        "model": status.meaning.model or None,
        "cpu_share": status.meaning.cpu_share if status.meaning.model else None,
        "meaning_failure": status.meaning_failure or None,
        "nats_warning": status.nats_warning or None,
    }


def _replica_json(replica: ReplicaStatus) -> dict[str, object]:
    return {
        **{name: getattr(replica, name) for name in ("name", "node", "up", "pages")},
        "lag": replica.lag if replica.HasField("lag") else None,
        "snapshot_at": replica.snapshot_at / 1e6 or None,
        "failure": replica.failure or None,
    }


def _gateway_json(gateway: GatewayStatus) -> dict[str, object]:
    heard = gateway.HasField("health")
    return {
        **{name: getattr(gateway, name) for name in ("id", "name", "network", "batches", "pages", "refused")},
        "last_contact": gateway.last_contact / 1e6,
        "backlog_batches": gateway.health.backlog_batches if heard else None,
        "backlog_bytes": gateway.health.backlog_bytes if heard else None,
        "drops": _drops(gateway) if heard else None,
        "counters": dict(gateway.health.counters),
        "problems": list(gateway.health.problems),
        "sites": [_fields(site) | {"kept_out": list(map(_fields, site.kept_out))} for site in gateway.health.sites],
    }


def _fields(message: Message) -> dict[str, object]:
    return {field.name: getattr(message, field.name) for field in message.DESCRIPTOR.fields}


def _lines(status: Status) -> Iterator[str]:
    pages = counted(sum(node.pages for node in status.nodes), "page")
    yield f"{pages}, audience {status.audience or 'not yet set'}, {counted(len(status.blocks), 'block')}"
    if status.settings.delivery_mode:
        yield f"Gateways are told to deliver in {status.settings.delivery_mode} mode."
    if status.settings.deadline_seconds:
        yield f"Gateways are told to deliver within {status.settings.deadline_seconds} s."
    if status.merge_failure:
        yield f"Merges are failing: {status.merge_failure}"
    if status.meaning.model:
        missing = counted(sum(node.unembedded_pages for node in status.nodes), "page")
        yield f"Search by meaning uses {status.meaning.model}, with {missing} still to embed."
    if status.meaning_failure:
        yield f"Embedding is failing: {status.meaning_failure}"
    if status.nats_warning:
        yield status.nats_warning
    nodes = [
        (
            str(number),
            " ".join(network.name for network in status.networks if network.node == number) or "-",
            f"{node.pages:,}",
            f"{node.segments:,}",
            size(node.segment_bytes),
        )
        for number, node in enumerate(status.nodes)
    ]
    yield from _table(("NODE", "NETWORKS", "PAGES", "SEGMENTS", "SIZE"), nodes)
    yield from _table(("REPLICA", "NODE", "PAGES", "LAG", "SNAPSHOT", "STATE"), [*map(_replica_row, status.replicas)])
    gateways = sorted(status.gateways, key=lambda gateway: (gateway.network, gateway.name, -gateway.last_contact))
    heads = ("GATEWAY", "ID", "NETWORK", "LAST CONTACT", "BACKLOG", "DROPS", "PAGES SENT", "REFUSED")
    yield from _table(heads, [_gateway_row(gateway) for gateway in gateways])
    sites = [_site_row(site) for gateway in gateways for site in gateway.health.sites]
    yield from _table(("SITE", "INDEXED", "LISTED", "KEPT OUT BY"), sites)
    if problems := [f"{gateway.name}: {problem}" for gateway in gateways for problem in gateway.health.problems]:
        yield from ("", *problems)


def _replica_row(replica: ReplicaStatus) -> tuple[str, ...]:
    return (
        replica.name,
        str(replica.node),
        f"{replica.pages:,}" if replica.up else "-",
        f"{replica.lag:,}" if replica.HasField("lag") else "-",
        age(time.time() - replica.snapshot_at / 1e6) if replica.snapshot_at else "-",
        replica.failure or ("up" if replica.up else "down"),
    )


def _gateway_row(gateway: GatewayStatus) -> tuple[str, ...]:
    heard, health = gateway.HasField("health"), gateway.health
    return (
        gateway.name,
        gateway.id[:8],
        gateway.network,
        age(time.time() - gateway.last_contact / 1e6),
        f"{health.backlog_batches:,} ({size(health.backlog_bytes)})" if heard else "-",
        f"{_drops(gateway):,}" if heard else "-",
        f"{gateway.pages:,}",
        f"{gateway.refused:,}",
    )


def _site_row(site: SiteCoverage) -> tuple[str, ...]:
    causes = (" ".join(filter(None, (each.verdict, each.name, f"({each.pages:,})"))) for each in site.kept_out[:3])
    return site.host, f"{site.pages_indexed:,}", f"{site.pages_listed:,}", ", ".join(causes) or "-"


def _drops(gateway: GatewayStatus) -> int:
    return gateway.health.counters.get("drops", 0)


def _table(heads: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> Iterator[str]:
    if rows:
        widths = [max(map(len, column)) for column in zip(heads, *rows, strict=True)]
        yield ""
        for row in (heads, *rows):
            yield "  ".join(map(str.ljust, row, widths)).rstrip()
