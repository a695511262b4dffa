"""What it costs to learn and cut template, at a usual size, with ten times the pages, and with ten times the sites.

No markup names the template, so it must be learned from repetition. The same pages are also replayed without it.
"""

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from html import escape
from pathlib import Path

import repository
from benchmarks.support import commands, synthetic
from benchmarks.support.resources import cost
from benchmarks.support.synthetic import SyntheticPage
from benchmarks.support.workloads import Workload
from rigs.craft import Talk, get, ok, pcap
from rigs.machine import CACHE, cached

SHAPES = ((1, 1000), (1, 10_000), (10, 1000))
"""Sites, and pages on each."""
MENU_LINKS = 60
SECTION_PAGES = 100
LISTED_PAGES = 10
BANNER = "Thistledown biscuits count our visitors, and you may turn them down."


def measure() -> dict[str, float]:
    figures: dict[str, float] = {}
    for sites, pages in SHAPES:
        for kind in ("bare", "template"):
            name = f"{sites}x{pages}_{kind}"
            folder = cached(f"template-{name}", partial(_record, sites, pages, kind == "template"))
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                spent = cost(commands.ours(Workload(folder / "capture.pcap", {}, 0), Path(scratch, "index")))
                with repository.connect(Path(scratch, "index")) as client:
                    matching = len(client.search("thistledown biscuits", limit=100).hits)
            if json.loads(spent.output)["pages_indexed"] != sites * pages or matching > sites:
                raise RuntimeError(f"{name}: {matching} pages match the template, after {spent.output}")
            figures |= {f"{name}_wall_s": spent.wall_s, f"{name}_cpu_s": spent.cpu_s}
    return figures


def _record(sites: int, pages: int, has_template: bool, folder: Path) -> None:
    talk = Talk()
    for site in range(sites):
        for number, body in enumerate(_site(list(synthetic.pages(pages, seed=site)), has_template)):
            talk.client(get(f"/{number or ''}").replace(b"site.test", b"site%d.test" % site))
            talk.server(ok(body.encode()))
    (folder / "capture.pcap").write_bytes(pcap(part for packet in talk.packets for part in packet.cut(1460)))


def _site(pages: list[SyntheticPage], has_template: bool) -> Iterator[str]:
    """Template is the site's menu, a section's, a banner, and on every tenth page a listing of the next ones."""

    def links(first: int, count: int) -> list[str]:
        titled = enumerate(pages[first : first + count], first)
        return [f'<a href="/{number}">{escape(page.title)}</a>' for number, page in titled]

    for number, page in enumerate(pages):
        own = f"<h1>{escape(page.title)}</h1>" + "".join(f"<p>{escape(line)}" for line in page.body.split("\n"))
        if has_template:
            menus = links(1, MENU_LINKS) + links(number - number % SECTION_PAGES + 1, LISTED_PAGES)
            listed = [] if number % LISTED_PAGES else links(number + 1, LISTED_PAGES - 1)
            for at, link in enumerate(listed, number + 1):
                own += f"<h2>{link}</h2><p>{escape(pages[at].body[:120])}…"
            own = f"<ul><li>{'<li>'.join(menus)}</ul>{own}<div>{BANNER}</div>"
        yield f"<!doctype html><html lang=en><meta charset=utf-8><title>{escape(page.title)}</title>{own}"
