"""An export or a watch that is under way gives no text that has been withdrawn since it began."""

import gc
import weakref
from dataclasses import replace

import pytest

import repository
from repository.api.local_client import LocalClient
from repository.cluster.replica import sessions
from repository.ingest.index import open_index
from repository.search import export
from repository.search.watch import HITS_AT_ONCE
from tests.repository.index.senders import key, url
from tests.repository.ingest.test_quotes import ITEMS, OPENING, OTHER, TITLE, Site, listing, page, post
from tests.repository.versions.sites import KeepingSite, day, fees


@pytest.fixture
def index(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "LOOK_SECONDS", -1)
    with open_index(tmp_path) as index:
        yield index


@pytest.mark.parametrize("leave", [Site.remove, Site.block, lambda site: site.block(erase=True)])
@pytest.mark.parametrize("is_writer", [True, False])
def test_an_export_drops_a_page_that_leaves_and_what_others_quote_of_it(index, tmp_path, leave, is_writer):
    site = Site(index)
    site.send(post(), listing(*ITEMS["whole post"]), page("b", "Roof", OTHER))
    exported = (LocalClient(index.snapshots) if is_writer else repository.connect(tmp_path)).export()
    leave(site)
    texts = {each.url: each.text for each in exported}
    assert texts.keys() == {url("list"), url("b")}
    assert "Marrowby" not in texts[url("list")]


@pytest.mark.parametrize(
    ("leave", "rest"),
    [
        (lambda site: site.send(fees("five", 9, "other")), ["twenty", "ten"]),
        (lambda site: site.block(f"fees@{day(3)}", "version"), ["ten"]),
        (lambda site: site.block("fees"), []),
        (lambda site: site.send(removals={key("fees"): day(9)}), []),
    ],
)
def test_an_export_drops_versions_that_leave_while_it_is_among_them(index, leave, rest):
    site = KeepingSite(index)
    for amount, at in ("ten", 1), ("twenty", 3), ("thirty", 5), ("forty", 7):
        site.send(fees(amount, at))
    amounts = (each.text.split()[-2] for each in site.client.export(versions=True))
    assert [next(amounts), next(amounts)] == ["forty", "thirty"]
    leave(site)
    assert list(amounts) == rest


def test_an_export_that_stalls_among_versions_holds_no_erased_file(index):
    site = KeepingSite(index)
    for amount, at in ("ten", 1), ("twenty", 3), ("thirty", 5):
        site.send(fees(amount, at))
    exported = site.client.export(versions=True)
    assert [bool(next(exported).replaced_at) for _ in range(2)] == [False, True]
    held = [weakref.ref(each) for each in (index.snapshots()[0].versions, index.snapshots()[0].segments[0].segment)]
    site.block("fees", erase=True)
    gc.collect()
    assert [each() for each in held] == [None, None]


def test_a_watch_drops_pages_that_leave_while_its_caller_reads_earlier_hits(index):
    site = Site(index)
    groups = LocalClient(index.snapshots).arrivals("roof")
    next(groups)
    site.send(*(page(f"a{number}", "Roof", OTHER) for number in range(HITS_AT_ONCE + 1)))
    assert len(next(groups)) == HITS_AT_ONCE
    site.block("prefix")
    assert next(groups) == []


def test_a_watch_drops_text_that_is_edited_away_while_its_caller_reads_earlier_hits(index):
    site, names = Site(index), [f"a{number}" for number in range(HITS_AT_ONCE + 1)]
    groups = LocalClient(index.snapshots).arrivals("roof")
    next(groups)
    site.send(*(page(name, "Roof", OTHER) for name in names))
    assert len(next(groups)) == HITS_AT_ONCE
    site.send(*(page(name, "Gutter", "Nothing to see.", at=2) for name in names))
    assert next(groups) == []


def test_a_watch_drops_a_quotation_that_is_cut_while_its_caller_reads_earlier_hits(index):
    site = Site(index)
    site.send(post())
    groups = LocalClient(index.snapshots).arrivals("marrowby")
    next(groups)
    site.send(*(page(f"b{number}", "News", f"#[{TITLE}](a)", OPENING, OTHER) for number in range(HITS_AT_ONCE + 1)))
    assert len(next(groups)) == HITS_AT_ONCE
    site.remove()
    assert next(groups) == []


def test_a_watch_drops_a_description_that_is_edited_away_while_its_caller_reads_earlier_hits(index):
    site, pages = Site(index), [page(f"b{number}", "Gutter", OTHER) for number in range(HITS_AT_ONCE + 1)]
    groups = LocalClient(index.snapshots).arrivals("gutter")
    next(groups)
    site.send(*(replace(each, description=OPENING) for each in pages))
    assert [hit.snippet for hit in next(groups)] == [OPENING] * HITS_AT_ONCE
    site.send(*(replace(each, seen_at=2) for each in pages))
    assert next(groups) == []


def test_a_watch_keeps_the_hits_of_pages_that_a_merge_moves_meanwhile(index):
    site = Site(index)
    groups = LocalClient(index.snapshots).arrivals("roof")
    next(groups)
    site.send(post(), *(page(f"b{number}", "Roof", OTHER) for number in range(HITS_AT_ONCE + 1)))
    assert len(next(groups)) == HITS_AT_ONCE
    site.block(erase=True)
    assert len(next(groups)) == 1


def in_a_session(index):
    session = sessions.PinnedSession(*index.snapshots(), deadline=0)
    while pages := session.next_pages(0, True, index.snapshots):
        yield from pages


@pytest.mark.parametrize("start", [lambda index: LocalClient(index.snapshots).export(versions=True), in_a_session])
def test_a_stalled_export_holds_no_erased_segment(index, monkeypatch, start):
    """Its text stays on the disk for as long as it is mapped, and an export may take hours."""
    monkeypatch.setattr(sessions, "MAX_PAGES_AT_ONCE", 1)
    site = Site(index)
    site.send(post(), *(page(name, "Roof", OTHER) for name in "bcd"))
    segment, exported = weakref.ref(index.snapshots()[0].segments[0].segment), start(index)
    next(exported)
    site.block(erase=True)
    gc.collect()
    assert segment() is None
    assert list(exported)
