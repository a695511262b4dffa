"""A node that lists the hits in the call that matches them must give what the coordinator would from its pages."""

from random import Random

import memray
import pytest

from repository.model import SpanKind, page_key
from repository.search.coordinator import search
from repository.search.model import SearchRequest
from repository.search.protocol import FEW
from tests.repository.search.nodes import Index, live_segment, node
from tests.repository.search.pages import TIME, full, page, prose

QUERIES = ["w1", "w9", "w1 w2", "w5 w1f", "w3 OR w2a", '"w1 w2"', "w2*", "w1 -w4", "title:w1", "twin", "東京", "menu"]
OPTIONS = [
    {},
    {"snippets": False},
    {"collapse": False},
    {"facets": True},
    {"sort": "date"},
    {"sort": "visits", "offset": 7},
    {"limit": 0},
    {"offset": 45},
    {"limit": 200},
    {"offset": 900},
]


class Stepwise:
    """Like a node of a cluster, it leaves collapsing and the choice of hits to the coordinator."""

    def __init__(self, searcher):
        self._searcher = searcher

    def __getattr__(self, name):
        return getattr(self._searcher, name)

    def top_hits(self, plan, depth, request):
        return self._searcher.top(plan, depth, request.facets, 0), None


class Recorder(Stepwise):
    def top_hits(self, plan, depth, request):
        self.answer = self._searcher.top_hits(plan, depth, request)
        return self.answer

    def top(self, *arguments):
        raise AssertionError("matched twice")

    def hits(self, *arguments):
        raise AssertionError("came back for the hits")


@pytest.fixture(scope="module")
def index():
    random, pages = Random(1), []
    for number in range(1500):
        title, body = (
            prose(random, 3, 60),
            f"{prose(random, 40, 200)}. 東京 {prose(random, random.choice([5, 900]), 200)}",
        )
        if number % 12 == 0:
            title, body = "Twins", f"twin {number % 5 * 'w1 w2 '}{prose(Random(number % 60), 80)}"
        pages.append(
            page(
                f"{number % 3}/{number}",
                title,
                (SpanKind.NAVIGATION, "menu"),
                body,
                seen_at=TIME - random.randrange(50),
                canonical=page_key(full("0/60")) if number % 24 == 0 else 0,
                description="The menu, w1." if number % 2 else "",
                fragments=[(0, "top"), (60, "é")],
            )
        )
    visits = {each.url: random.randrange(9) for each in pages}
    return Index(node(*(live_segment(pages[at : at + 500], pages[::17], visits) for at in range(0, 1500, 500))))


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_one_call_gives_the_results_of_several(index, options):
    for query in QUERIES:
        request = SearchRequest(query, **options)
        assert search(index.nodes(), request) == search([*map(Stepwise, index.nodes())], request), query


def test_only_the_hits_become_objects(index):
    for query in "w9", "w1 w2", '"w3 w2"':
        (recorder,) = map(Recorder, index.nodes())
        results = search([recorder], SearchRequest(query))
        matches, listed = recorder.answer
        assert matches.total >= FEW
        assert (matches.candidates, listed.hits) == ([], results.hits)


def test_copies_that_leave_too_few_results_send_the_coordinator_deeper(index):
    results = index.search("twin")
    assert (results.total, sum(1 + len(hit.copies) for hit in results.hits)) == (5, 117)
    assert full("0/60") in [hit.url for hit in results.hits]


def test_a_highlight_ends_where_a_long_word_is_cut():
    (hit,) = Index.of(page("a", "Fish", f"An otter{'é' * 700} swims")).search("otter*").hits
    assert (hit.snippet, hit.snippet_highlights) == (f"An otter{'é' * 592} …", [(3, 600)])


def test_hits_with_huge_passages_are_read_one_at_a_time(tmp_path):
    pages = [page(str(number), f"Fish {number}", f"An otter{number} {'~' * 2**21} swims") for number in range(20)]
    index = Index(node(*(live_segment([each]) for each in pages)))

    def peak(limit):
        with memray.Tracker(tmp_path / str(limit)):
            hits = index.search("swims OR otter*", limit=limit, collapse=False).hits
        assert [hit.snippet for hit in hits] == [f"An otter{hit.title[5:]} …" for hit in hits]
        assert len(hits) == limit
        return memray.FileReader(tmp_path / str(limit)).metadata.peak_memory

    assert peak(20) < 2 * peak(2)
