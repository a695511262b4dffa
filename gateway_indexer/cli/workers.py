"""The workers of a command that reads captures."""

import os

import click

from gateway_indexer.extraction.workers import Workers

MAX_WORKERS = 8
"""One process feeds them, and cannot keep more busy."""


def start_workers() -> Workers:
    """One for each core, until the command ends. Call it before other imports, which then overlap with theirs."""
    workers = Workers(min(len(os.sched_getaffinity(0)), MAX_WORKERS))
    click.get_current_context().call_on_close(workers.close)
    workers.start()
    return workers
