"""Queries share blocks, windows and text. Nothing that one leaves behind may reach another."""

import gc
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from repository.search.coordinator import search
from repository.search.model import SearchRequest
from repository.search.parse.parser import parse
from repository.search.parse.syntax import words_of
from repository.search.plan.planner import make_plan
from repository.search.plan.statistics import GlobalStats
from repository.search.snapshot import LiveSegment, Snapshot
from tests.repository.search.nodes import Index, live_segment, node
from tests.repository.search.pages import TIME, page, prose

QUERIES = ["water lilies", '"water lilies"', "lil*", "water -frogs", "frogs OR lilies"]


def pond(name):
    texts = [f"{name} water lilies {'and frogs ' * (number % 5)}{number}" for number in range(40)]
    return Index.of(*(page(str(number), f"Pond {number}", text) for number, text in enumerate(texts)))


@pytest.mark.parametrize("query", QUERIES)
def test_a_request_that_the_garbage_collector_frees_leaves_sound_blocks(query):
    """A failed request ends so, if its exception is kept by one of its own frames."""
    index = pond("still")
    expected = index.search(query)
    gc.collect()
    cycle = index.nodes()
    search(cycle, SearchRequest(query))
    cycle.append(cycle)
    del cycle
    gc.collect()
    assert index.search(query) == expected


def test_a_segment_that_has_served_other_views_answers_as_a_new_one_does():
    """Counts follow removals page by page, but an older view may be searched again at any time."""
    random = Random(1)
    pages = [page(str(number), "", prose(random, 8, vocabulary=20)) for number in range(3000)]
    used, views = live_segment(pages), [b"\1" * len(pages)]
    for _ in range(12):
        live = bytearray(random.choice([views[-1], views[-1], *views[-3:]]))
        for number in random.sample(range(len(pages)), random.choice([1, 3, 3, 200])):
            live[number] = 0
        views.append(bytes(live))
        old, new = (
            Index(Snapshot((LiveSegment(each.segment, views[-1], used.visit_rates),), TIME))
            for each in (used, live_segment(pages))
        )
        for query in random.sample(["w1", "w1 w2", "w3 OR w13", '"w1 w2"'], 3):
            assert old.search(query) == new.search(query), query


def test_a_query_keeps_its_merged_lists_when_others_take_their_room():
    index = pond("deep")
    expected = [index.search(query) for query in QUERIES]
    crowd = live_segment([page(str(number), "", "reed") for number in range(2000)])
    (busy,) = index.nodes()
    query = parse("water lilies")
    plan = make_plan(query, query, GlobalStats([busy], words_of(query)), "relevance")
    found = busy.top(plan, 10, False, 0).candidates
    hits = busy.hits(plan, found, True, False)
    for _ in range(1100):  # Each merges 32 kB anew.
        crowd.segment.derived.clear()
        crowd.memo.clear()
        Index(Snapshot((crowd,), TIME)).search("reed", limit=0, collapse=False)
    assert busy.hits(plan, found, True, False) == hits
    assert [index.search(query) for query in QUERIES] == expected


def test_threads_get_the_text_of_their_own_segments_as_these_come_and_go():
    def check(number):
        name = f"pool{number}x"
        index = pond(name)
        for query in QUERIES:
            hits = index.search(query, collapse=False).hits
            assert hits
            assert all(hit.snippet.startswith(name) for hit in hits)

    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(check, range(40)))
    finally:
        sys.setswitchinterval(usual)


def test_a_snapshot_that_has_been_searched_lets_go_of_its_segments_without_a_collection():
    """An erased segment's text stays on the disk for as long as it is mapped."""
    pages = live_segment([page("a", "Pond", "water lilies and frogs")])
    index, segment = Index(node(pages)), weakref.ref(pages.segment)
    gc.disable()
    try:
        assert all(index.search(query, facets=True).hits for query in ["water lilies", '"water lilies"', "lil*"])
        del index, pages
        assert segment() is None
    finally:
        gc.enable()
