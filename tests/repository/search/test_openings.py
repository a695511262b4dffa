"""Counting many phrases that open alike gives what counting each in a request of its own does."""

from random import Random

import pytest

from repository.search.parse.parser import parse
from repository.search.parse.syntax import words_of
from repository.search.plan.planner import make_plan
from repository.search.plan.statistics import GlobalStats
from tests.repository.search.nodes import Index, live_segment, node
from tests.repository.search.pages import page, prose

WORDS = [f"w{number:x}" for number in range(1, 30)]


def top(searcher, text, depth):
    query = parse(text)
    plan = make_plan(query, query, GlobalStats([searcher], words_of(query)), "relevance")
    return searcher.top(plan, depth, False, 0)


def count(searcher, text, depth):
    return top(searcher, text, depth).total


def best(searcher, text, depth):
    return [(each.segment, each.page, each.score) for each in top(searcher, text, depth).candidates[:1]]


@pytest.fixture(scope="module")
def index():
    random = Random(1)
    pages = [page(str(number), prose(random, 3, 30), prose(random, 9, 30)) for number in range(4000)]
    return Index(node(live_segment(pages[:3500], pages[:3500:7]), live_segment(pages[3500:])))


@pytest.mark.parametrize(
    "form", ['"w1 {}"', '"w9 {}"', '"w1 w1 {}"', '"w2 w1 w3 {}"', 'title:"w2 {}"', 'w3 "w2 {}" -w4', '"w1 none {}"']
)
def test_phrases_that_share_an_opening_are_counted_as_they_are_ranked(index, form):
    (shared,) = index.nodes()
    texts = [form.format(word) for word in WORDS * 2]  # By the second round, every opening has been recorded.
    expected = [min(1000, count(index.nodes()[0], text, depth=10)) for text in texts]
    assert [min(1000, count(shared, text, depth=0)) for text in texts] == expected
    assert [best(shared, text, depth=1) for text in texts] == [best(index.nodes()[0], text, depth=10) for text in texts]
    assert any(expected) != ("none" in form)


@pytest.mark.parametrize("form", ['"w1 {}"', '"w1a {}"', '"w9 w9 {}"', 'title:"w12 {}"', '"w1 none {}"'])
def test_a_phrase_of_rare_words_is_ruled_out_if_no_page_has_it(form):
    random = Random(2)
    index = Index.of(*(page(str(number), prose(random, 3, 30), prose(random, 9, 30)) for number in range(300)))
    texts = [form.format(word) for word in [*WORDS, "none"] * 2]
    expected = [count(index.nodes()[0], text, depth=10) > 0 for text in texts]
    assert index.nodes()[0].may_have_phrases(list(map(parse, texts))) == expected


def test_an_opening_with_too_many_places_to_record_is_still_counted():
    pages = [page(str(number), "", "la " * 60_000 + f"end{number % 2}") for number in range(20)]
    (shared,) = Index.of(*pages).nodes()
    assert [count(shared, f'"la end{number % 2}"', depth=0) for number in range(5)] == [10] * 5
