"""Search by meaning: its quality on the judged collections, and the time of a query at two sizes."""

import random
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles

import numpy as np

import repository
from benchmarks import book_indexes, relevance
from benchmarks.support import commands, indexes, synthetic, workloads
from benchmarks.support.workloads import Workload
from repository.api.client import Client
from repository.index.storage import Disk
from repository.index.vector_access import DIRECTORY
from repository.index.vector_writer import FULL_FILE_ROWS
from repository.ingest.admin import LocalAdmin
from repository.ingest.index import Index
from repository.rpc.v1.admin_pb2 import Meaning
from repository.vectors.file import SUFFIX, row_type, write_vectors
from repository.vectors.stamps import stamps_of
from rigs.machine import CACHE
from rigs.models import model_folder
from rigs.processes import GATEWAY_INDEXER, run

BY_DEFAULT = False
"""The first run embeds three collections, which takes a quarter of an hour on one core."""
SECTIONS_A_PAGE = 4
QUERIES_OF_A_KIND = 100


def measure() -> dict[str, float]:
    return cranfield() | manuals() | speed("10k") | speed("100k")


def cranfield() -> dict[str, float]:
    with _embedded("cranfield", relevance.cranfield_workload()) as client:
        return relevance.judge_cranfield(client)


def manuals() -> dict[str, float]:
    """The queries of the benchmark book_indexes."""
    figures = {}
    for package, sets in book_indexes.query_sets().items():
        source = book_indexes.without_index_pages(package)
        with _embedded(source.name, workloads.each_page_once(source.name, [source])) as client:
            for name, judgments in sets.items():
                queries = random.Random(book_indexes.SEED).sample(sorted(judgments), book_indexes.QUERIES)
                found = book_indexes.our_paths(client, queries)
                figures[f"{name}_mrr"] = book_indexes.mean_reciprocal_rank(judgments, queries, found)
    return figures


def speed(size: str) -> dict[str, float]:
    """The pages' vectors are random. A search costs the same whatever they are, and each query runs the real model."""
    figures: dict[str, float] = {}
    with indexes.scratch_copy(indexes.ours(size)) as directory:
        _add_random_vectors(directory)
        client = repository.connect(directory)
        client.search("warm up")
        for seed, (name, rest) in enumerate({"query": "", "filtered_query": " site:site1.example.org"}.items()):
            kinds = (synthetic.queries(kind, QUERIES_OF_A_KIND, seed) for kind in synthetic.KINDS)
            times = [_milliseconds(client, query + rest) for queries in kinds for query in queries]
            wall, cpu = zip(*times, strict=True)
            figures |= {f"{name}_median_ms": median(wall), f"{name}_p99_ms": quantiles(wall, n=100)[-1]}
            figures[f"{name}_median_cpu_ms"] = median(cpu)
    return {f"{size}_{name}": value for name, value in figures.items()}


@contextmanager
def _embedded(name: str, workload: Workload) -> Iterator[Client]:
    """A new index. The vectors of the last run are kept, so only sections that have changed are embedded."""
    kept = CACHE / f"{name}-vectors"
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        index = Path(scratch, "index")
        commands.check_ours(workload, run(*commands.ours(workload, index)).stdout)
        if kept.exists():
            shutil.copytree(kept, index / DIRECTORY)
        run(*GATEWAY_INDEXER, "embed", "--index", index, "--model", model_folder())
        shutil.rmtree(kept, ignore_errors=True)
        shutil.copytree(index / DIRECTORY, kept)
        with repository.connect(index) as client:
            yield client


def _add_random_vectors(directory: Path) -> None:
    index, chance = Index(Disk(directory)), np.random.default_rng(1)
    LocalAdmin(index).embed(Meaning(model=str(model_folder())))
    store, (snapshot,) = index.vectors.store, index.snapshots()
    card = store.card()
    assert card
    stamps = np.concatenate([stamps_of(pages.segment).by_page for pages in snapshot.segments]).repeat(SECTIONS_A_PAGE)
    for start in range(0, len(stamps), FULL_FILE_ROWS):
        some = stamps[start : start + FULL_FILE_ROWS]
        rows = np.zeros(len(some), row_type(store.encoder(card).dimensions))
        rows["stamp"], rows["code"] = some, chance.integers(-127, 128, rows["code"].shape, np.int8)
        rows["scale"] = 1 / np.linalg.norm(rows["code"].astype(np.float32), axis=1)
        with (store.directory / f"0-{card.digest}-{start}{SUFFIX}").open("wb") as file:
            write_vectors(rows, file.write)


def _milliseconds(client: Client, query: str) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    client.search(query)
    return 1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - cpu)
