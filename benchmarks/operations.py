"""What commands, `init`, the console, one-page deliveries and Office files cost, at a usual size and at ten times that.

Each command runs as a process of its own, from start to exit, on a fresh copy of the index.
"""

import json
import os
import random
import shutil
import tempfile
import time
from array import array
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from html import escape
from itertools import islice, product
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urlencode, urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from benchmarks.support import office, synthetic
from benchmarks.support.resources import cost, cpu_seconds
from benchmarks.support.server import ANY_PORT, RunningServer, serving
from gateway_indexer.admission.verdicts import INDEXED
from gateway_indexer.delivery.embedded import EmbeddedSink
from gateway_indexer.delivery.remote import RemoteSink
from gateway_indexer.state.database import embedded_state, open_state, transaction
from gateway_indexer.state.ledger import Ledger
from repository.access.sites import host_of
from repository.ingest.status import read_status
from repository.model import Batch, Page, SpanKind, page_key
from repository.rpc.v1.ingest_pb2 import Delivery
from repository.segment.segment import VERSION
from repository.wire.batch import encode_batch
from rigs.machine import CACHE, cached, need
from rigs.network import SERVER, routed_network
from rigs.nginx import nginx
from rigs.processes import GATEWAY_INDEXER, Argument, run

SIZES = {"10k": 10_000, "100k": 100_000}
PAGES_A_BATCH = 2000
LINKS_A_PAGE = 20
MISSING_SHARE = 0.01
"""Of the addresses that pages link to."""
PAGES_FOR_EACH_DRIBBLED = 40
INIT_SIZES = ((1, 1000), (1, 10_000), (10, 1000))
"""Sites, and the pages in the sitemap of each."""
INIT_PAGES = 100
"""Files, which the sitemap's pages share by their last two digits."""
OFFICE_PARAGRAPHS = (100, 1000)
TIME = 1_780_000_000_000_000


def measure() -> dict[str, float]:
    figures = {size: measure_size(pages) for size, pages in SIZES.items()}
    by_size = {f"{name}_{size}": figures[size][name] for name in figures["10k"] for size in SIZES}
    return by_size | measure_init() | measure_office() | _visit_bytes()


def measure_size(pages: int) -> dict[str, float]:
    original = cached(f"operations-{pages}-pages-format-{VERSION}", partial(_make_index, pages))
    url = synthetic.url(pages // 2)
    figures: dict[str, float] = {}
    commands: dict[str, tuple[list[Argument], str]] = {
        "explain": (["explain", url], "yes, confirmed"),
        "status": (["status"], f"{pages:,} pages"),
        "report": (["report", "--json"], '"anchors": ["'),
        "export": (["export", "--output", "{folder}/pages.jsonl"], ""),
        "export_warc": (["export", "--output", "{folder}/pages.warc"], ""),
        "export_parquet": (["export", "--format", "parquet", "--output", "{folder}/tables"], ""),
        "backup": (["backup", "{folder}/backup"], f"{pages:,} pages"),
        "remove_url": (["remove", url], "removed: 1."),
        "remove_erase": (["remove", url, "--erase"], "removed: 1."),
        "remove_prefix": (["remove", "--prefix", url.removesuffix(".html")], "removed: 1."),
        "remove_site": (["remove", "--site", host_of(url)], f"removed: {pages // synthetic.SITES:,}."),
    }
    for name, (arguments, expected) in commands.items():
        with _copy(original) as index:
            words = [str(word).format(folder=index.parent) for word in arguments]
            figures |= _timed(name, [*words, "--index", index], expected)
    figures |= _restore(original, pages)
    with _copy(original) as index, serving(index, "--http", ANY_PORT) as server:
        return (
            figures | {"serve_start_s": server.start_seconds} | _console(server, url) | _dribble(server, index, pages)
        )


def _restore(original: Path, pages: int) -> dict[str, float]:
    """Over an index that has lost a site since the backup, and into an empty directory."""
    with _copy(original) as index:
        backup, empty = index.parent / "backup", index.parent / "empty"
        run(*GATEWAY_INDEXER, "backup", backup, "--index", index)
        run(*GATEWAY_INDEXER, "remove", "--site", host_of(synthetic.url(0)), "--index", index)
        kept = pages - pages // synthetic.SITES
        over = _timed("restore", ["restore", backup, "--index", index], f"Restored {kept:,} pages")
        return over | _timed("restore_afresh", ["restore", backup, "--index", empty], f"Restored {pages:,} pages")


def _timed(
    name: str, arguments: Sequence[Argument], expected: str, program: Sequence[Argument] = GATEWAY_INDEXER
) -> dict[str, float]:
    spent = cost([*program, *arguments])
    if expected not in spent.output:
        raise RuntimeError(f"{name} did not say {expected!r}:\n{spent.output}")
    return {f"{name}_s": spent.wall_s, f"{name}_cpu_s": spent.cpu_s}


def _console(server: RunningServer, url: str) -> dict[str, float]:
    """Each page's first load after signing in. A later one may find the server's work done."""
    link = run(*GATEWAY_INDEXER, "report", "--link", "--repository", server.address).stdout.strip()
    browser, figures = build_opener(ProxyHandler({}), HTTPCookieProcessor()), {}
    tabs = {
        "sites": (f"./?{link.partition('?')[2]}", host_of(url)),
        "page": (f"pages?{urlencode({'url': url})}", url),
        "tuning": ("tuning?q=function+returns", ".example.org/pages/"),
        "report": ("report", ".example.org/pages/"),
    }
    for name, (address, expected) in tabs.items():
        start, cpu = time.perf_counter(), cpu_seconds(server.process.pid)
        with browser.open(urljoin(link, address)) as answer:
            if expected not in answer.read().decode():
                raise RuntimeError(f"the console's {name} does not show {expected}")
        figures[f"console_{name}_ms"] = 1000 * (time.perf_counter() - start)
        figures[f"console_{name}_cpu_ms"] = 1000 * (cpu_seconds(server.process.pid) - cpu)
    return figures


def measure_init() -> dict[str, float]:
    """On a router in front of nginx, in namespaces that have no route out."""
    need("nginx")
    figures: dict[str, float] = {}
    for sites, pages in INIT_SIZES:
        with tempfile.TemporaryDirectory() as scratch, routed_network() as network:
            folder, names = Path(scratch), [f"site{number}.example.org" for number in range(sites)]
            for name in names:
                _write_site(folder / name, pages)
            (folder / "hosts").write_text(f"{SERVER} {' '.join(names)}\n")
            program = network.router.with_mounts({"/etc/hosts": folder / "hosts"}).command(*GATEWAY_INDEXER)
            init: list[Argument] = ["init", *names, "--config", folder / "gateway.toml", "--yes"]
            with nginx(network.server, folder / "$host", r"rewrite (\d?\d)\.html$ /$1.html break;"):
                expected = f"{names[-1]}: Expect about {pages:,} pages"
                figures |= _timed(f"init_{sites}_sites_of_{pages}_pages", init, expected, program)
    return figures


def _write_site(folder: Path, pages: int) -> None:
    folder.mkdir()
    for number, text in enumerate(synthetic.pages(INIT_PAGES)):
        link = f'<a href="/{100 + number}.html">Next</a>'
        (folder / f"{number:02}.html").write_text(f"<title>{escape(text.title)}</title><p>{escape(text.body)}{link}")
    shutil.copy(folder / "00.html", folder / "index.html")
    entries = (f"<url><loc>http://{folder.name}/{100 + number}.html</loc></url>" for number in range(pages))
    (folder / "sitemap.xml").write_text(f"<urlset>{''.join(entries)}</urlset>")
    (folder / "robots.txt").write_text(f"Sitemap: http://{folder.name}/sitemap.xml\n")


def measure_office() -> dict[str, float]:
    figures: dict[str, float] = {}
    for kind, paragraphs in product(office.KINDS, OFFICE_PARAGRAPHS):
        with tempfile.TemporaryDirectory(dir=CACHE) as index:
            replay: list[Argument] = ["replay", office.capture(kind, paragraphs), "--index", index]
            figures |= _timed(f"{kind}_{paragraphs}_paragraphs", replay, f"Indexed {office.FILES} pages")
    return figures


def _dribble(server: RunningServer, index: Path, pages: int) -> dict[str, float]:
    """A page a batch, each waiting for the last one's receipt. Half are new pages, and half are edits."""
    chance, count = random.Random(2), pages // PAGES_FOR_EACH_DRIBBLED
    numbers = [number for old in chance.sample(range(pages), count // 2) for number in (old, pages + old)]
    texts = (
        text._replace(url=synthetic.url(number)) for number, text in zip(numbers, synthetic.pages(count), strict=True)
    )
    gateway, seconds, most_segments = _Gateway(), [], 0
    deliveries = [gateway.delivery(gateway.batch([_page(text, pages, chance, TIME + 1)])) for text in texts]
    (before,) = read_status(index).nodes
    cpu, written = cpu_seconds(server.process.pid), server.process.io_counters().write_chars
    with closing(RemoteSink(server.address)) as sink:
        for delivery in deliveries:
            start = time.perf_counter()
            gateway.send(sink, delivery)
            seconds.append(time.perf_counter() - start)
            most_segments = max(most_segments, sum(1 for _ in index.glob("node-0/*.segment")))
    cpu, written = cpu_seconds(server.process.pid) - cpu, server.process.io_counters().write_chars - written
    status = json.loads(run(*GATEWAY_INDEXER, "status", "--json", "--repository", server.address).stdout)
    if status["pages"] != pages + count // 2:
        raise RuntimeError("the repository did not take every page")
    return {
        "dribble_median_ms": 1000 * median(seconds),
        "dribble_p99_ms": 1000 * quantiles(seconds, n=100)[-1],
        "dribble_cpu_ms": 1000 * cpu / count,
        "dribble_write_amplification": written / count / (before.segment_bytes / pages),
        "dribble_most_segments": most_segments,
    }


def _visit_bytes() -> dict[str, float]:
    chance, count = random.Random(3), 1000
    visits = {page_key(synthetic.url(number)): int(chance.paretovariate(1)) for number in range(count)}
    gateway = _Gateway()
    return {"bytes_a_visited_page": gateway.delivery(gateway.batch([], visits)).ByteSize() / count}


class _Gateway:
    def __init__(self) -> None:
        self._identity, self._sequence, self._bookmark = os.urandom(16), 0, b""

    def batch(
        self, pages: list[Page], visits: dict[int, int] | None = None, broken: dict[int, bool] | None = None
    ) -> Batch:
        self._sequence += 1
        return Batch(self._identity, self._sequence, "campus", "trial", TIME, pages, {}, visits or {}, broken or {})

    def delivery(self, *batches: Batch, settle: bool = False) -> Delivery:
        encoded = map(encode_batch, batches)
        return Delivery(
            gateway=self._identity,
            run=self._identity,
            network="campus",
            audience="trial",
            batches=encoded,
            settle=settle,
        )

    def send(self, sink: RemoteSink, delivery: Delivery) -> None:
        delivery.bookmark = self._bookmark
        self._bookmark = sink.deliver(delivery).bookmark


def _make_index(pages: int, index: Path) -> None:
    """With a visit to each page, and with the ledger that `explain` reads."""
    chance, texts, gateway = random.Random(1), synthetic.pages(pages), _Gateway()
    with closing(EmbeddedSink(index)) as sink, open_state(embedded_state(index)) as db:
        ledger = Ledger(db)
        while some := [_page(text, pages, chance, TIME) for text in islice(texts, PAGES_A_BATCH)]:
            visits = {page_key(page.url): int(chance.paretovariate(1)) for page in some}
            sink.deliver_unencoded(gateway.delivery(), gateway.batch(some, visits))
            for key, page in zip(visits, some, strict=True):
                ledger.set_indexed(key, page.url, host_of(page.url))
                entry = ledger.edit(key)
                entry.verdict, entry.seen_at, entry.decided_at = INDEXED, TIME, TIME
        ledger.seal()
        with transaction(db):
            ledger.write()
        missing = range(pages, int(pages * (1 + MISSING_SHARE)))
        broken = {page_key(synthetic.url(number)): True for number in missing}
        sink.deliver_unencoded(gateway.delivery(settle=True), gateway.batch([], broken=broken))


def _page(text: synthetic.SyntheticPage, pages: int, chance: random.Random, seen_at: int) -> Page:
    """The body's first words are links to any pages, of which a few are missing."""
    title, body = f"{text.title}\n".encode(), text.body.encode()
    targets = chance.sample(range(int(pages * (1 + MISSING_SHARE))), LINKS_A_PAGE)
    spans, start = array("I"), len(title)
    for link, word in enumerate(body.split(maxsplit=LINKS_A_PAGE)[:LINKS_A_PAGE]):
        spans.extend((SpanKind.ANCHOR, start, start + len(word), link))
        start += len(word) + 1
    links = array("Q", (page_key(synthetic.url(number)) for number in targets))
    return Page(text.url, seen_at, title + body, spans, links, language="en")


@contextmanager
def _copy(original: Path) -> Iterator[Path]:
    """Segments never change, so links to them will do."""

    def copy(source: str, target: str) -> None:
        (os.link if source.endswith(".segment") else shutil.copy)(source, target)

    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        yield Path(shutil.copytree(original, Path(folder, "index"), copy_function=copy))
