"""A menu is the same on every page. Its links are not resolved again, make no Python objects, and are not sent."""

import sys

import memray
import pytest

from gateway_indexer.extraction import worker
from gateway_indexer.extraction.jobs import PageJob
from gateway_indexer.extraction.links import LinkKeys
from gateway_indexer.extraction.nonces import Nonces
from repository.model import page_key
from repository.segment.outline import link_key
from tests.gateway_indexer.pipeline.rig import SITE, Rig, configured
from tests.gateway_indexer.pipeline.test_template import prose

PAGES = 20
untraced = pytest.mark.skipif(sys.gettrace() is not None, reason="tracing makes a frame for each call")


def page(number, entries, before="<li>"):
    menu = "".join(f'{before}<a href="../desk/{entry}">Desk {entry}</a>' for entry in range(entries))
    return f'<title>Post {number}</title><ul>{menu}</ul><p>{prose(number)} <a href="{number + 1}">Then</a>'


def objects_made(file, step, numbers):
    with memray.Tracker(file, trace_python_allocators=True):
        sys.setprofile(None)  # memray follows the stack with one, and that makes an object of each frame.
        for number in numbers:
            step(number)
    kinds = memray.AllocatorType.PYMALLOC_MALLOC, memray.AllocatorType.PYMALLOC_CALLOC
    return sum(record.allocator in kinds for record in memray.FileReader(file).get_allocation_records())


def for_each_entry(count):
    """What one more entry in the menu adds to a page's count."""
    return round((count(210) - count(10)) / 200 / PAGES)


@untraced
def test_a_worker_makes_no_object_for_a_link_that_it_has_met(tmp_path):
    def count(entries):
        keys, bodies = LinkKeys(None), [page(number, entries).encode() for number in range(PAGES + 1)]

        def read(number):
            worker._read_page(PageJob(f"{SITE}/post/{number}", "text/html", {}, "", bodies[number], 0), keys, Nonces())

        read(PAGES)
        return objects_made(tmp_path / str(entries), read, range(PAGES))

    assert for_each_entry(count) == 0


@untraced
@pytest.mark.parametrize("one_waits", [False, True])
def test_the_pipeline_makes_objects_only_to_hash_a_menus_lines(tmp_path, one_waits):
    def count(entries):
        with Rig(configured()) as rig:
            bodies = [page(number, entries) for number in range(200 + PAGES)]

            def visit(number):
                rig.see(f"/post/{number}", bodies[number])
                rig.pipeline.queue.empty()

            rig.see("/robots.txt", "", type="text/plain")
            rig.see("/", page(-1, entries).replace('href="0"', 'href="/post/0"'))
            if one_waits:
                rig.see("/draft", "<p>No page links here.")
            for number in range(200):  # By then few pages enter the sample from which template is learned.
                visit(number)
            made = objects_made(tmp_path / str(entries), visit, range(200, 200 + PAGES))
            assert rig.verdicts[-PAGES:] == ["indexed"] * PAGES
            return made

    assert for_each_entry(count) == 2  # The line that xxhash takes, and the number that it gives


@pytest.mark.parametrize("before", ["<li>", " | ", " "])
def test_only_the_home_page_is_sent_with_a_menus_links(before):
    with Rig() as rig:
        rig.see("/", page(-1, 30, before))
        for number in range(PAGES):
            rig.see(f"/post/{number}", page(number, 30, before))
        rig.index()
    menu = {link_key(page_key(f"{SITE}/desk/{entry}")) for entry in range(30)}
    assert [sent.url for sent in rig.versions if menu.intersection(sent.links)] == [f"{SITE}/"]
