"""A segment of several windows, whose lists are long enough for whole blocks to be passed over."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, permutations
from random import Random
from unittest.mock import Mock

import pytest

from repository.errors import DeadlineError
from repository.model import MAX_BATCH_PAGES
from repository.search import protocol
from repository.search.coordinator import complete
from repository.search.parse.parser import parse
from repository.search.parse.syntax import Word, words_of
from repository.search.plan.planner import make_plan
from repository.search.plan.statistics import GlobalStats
from repository.search.protocol import EXACT_TOTAL
from repository.search.searcher import Searcher
from tests.repository.search.nodes import Index, live_segment, merged, node
from tests.repository.search.pages import page

PAGES = 40_000
SHARES = {"kaa": 0.4, "kab": 0.2, "kac": 0.05, "kad": 0.01, "kae": 0.001, "kaf": 0.0001}


@pytest.fixture(scope="module")
def texts():
    random = Random(1)
    words, weights = [*SHARES, "filler"], [*SHARES.values(), 0.3]
    return [[random.choices(words, weights, k=random.randint(1, most)) for most in (2, 12)] for _ in range(PAGES)]


@pytest.fixture(scope="module")
def segments(texts):
    pages = [page(str(number), *map(" ".join, text)) for number, text in enumerate(texts)]
    visits = {each.url: number % 50 for number, each in enumerate(pages[::7])}
    starts = range(0, PAGES, MAX_BATCH_PAGES)
    return [live_segment(pages[start : start + MAX_BATCH_PAGES], visits=visits) for start in starts]


@pytest.fixture(scope="module")
def indexes(segments):
    return Index(node(merged(segments))), Index(node(*segments))


def check(indexes, query, matches):
    whole, split = indexes
    results, exhaustive = whole.search(query, collapse=False), whole.search(query, collapse=False, facets=True)
    assert results == split.search(query, collapse=False), query
    assert results.hits == exhaustive.hits, query
    if matches >= 10:  # With fewer, pages that have only some of the words count too.
        assert exhaustive.total == matches, query
        assert min(results.total, EXACT_TOTAL) == min(matches, EXACT_TOTAL), query


def test_words_match_as_in_a_scan_and_rank_as_without_skipping(texts, indexes):
    bags = [{*title, *body} for title, body in texts]
    for first, second in permutations(SHARES, 2):
        check(indexes, f"{first} {second}", sum(first in bag and second in bag for bag in bags))
        check(indexes, f"{first} OR {second}", sum(first in bag or second in bag for bag in bags))
        check(indexes, f"{first} -{second}", sum(first in bag and second not in bag for bag in bags))


def test_phrases_match_as_in_a_scan_and_rank_as_without_skipping(texts, indexes):
    lines = [" | ".join(map(" ".join, text)) for text in texts]
    common = list(SHARES)[:4]
    for words in [*permutations(common, 2), *permutations(common, 3), common, ["kaa", "kab", "kaa"]]:
        phrase = " ".join(words)
        check(indexes, f'"{phrase}"', sum(phrase in line for line in lines))


def test_fewer_completions_are_the_first_of_more(indexes):
    for text in "kaa ka", "kad ka", "kae ka", '"kac ka':
        lists = [complete(indexes[0].nodes(), text, limit) for limit in range(len(SHARES) + 1)]
        assert len(lists[-1]) >= 3
        assert all(fewer == more[: len(fewer)] for fewer, more in pairwise(lists)), text


def test_threads_that_share_a_new_snapshot_answer_as_one_does(segments, indexes):
    """Common words are matched and rescored without the GIL, while other threads fill the same tables."""
    queries = [form.format(*words) for words in permutations(SHARES, 2) for form in ("{} {}", "{} OR {}", '"{} {}"')]
    asked = [query for query in queries for _ in range(4)]
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(Index(node(merged(segments[:5]), merged(segments[5:]))).search, asked))
    assert answers == list(map(indexes[0].search, asked))


@pytest.mark.parametrize("text", ["kaa kab", "kaa OR kab", '"kaa kab"', 'kaa -"kab kac"', "-kaa site:example.org"])
@pytest.mark.parametrize("facets", [False, True])
def test_a_request_can_be_ended_within_a_segment_and_leaves_later_ones_unharmed(segments, monkeypatch, text, facets):
    monkeypatch.setattr(protocol, "CHECK_SECONDS", 0)
    snapshot, query = node(merged(segments)), parse(text)
    plan = make_plan(query, query, GlobalStats([Searcher(snapshot)], words_of(query)), "relevance")

    def top(check):
        found = Searcher(snapshot, check).top(plan, 1, facets, 0)
        return found.total, found.candidates[0].page, found.candidates[0].score

    expected = top(check := Mock())
    assert check.call_count > (PAGES // 4096 if facets else 3)
    for passed in range(check.call_count):
        with pytest.raises(DeadlineError):
            top(Mock(side_effect=[None] * passed + [DeadlineError("late")]))
        assert top(Mock()) == expected


@pytest.mark.parametrize("word", [Word("ka", "prefix"), Word("kaakab", variants=(("kaa", "kab"),))])
def test_a_request_can_be_ended_while_one_word_is_counted(segments, monkeypatch, word):
    monkeypatch.setattr(protocol, "CHECK_SECONDS", 0)
    snapshot = node(merged(segments))
    with pytest.raises(DeadlineError):
        Searcher(snapshot, Mock(side_effect=[None] * 3 + [DeadlineError("late")])).statistics([word])
    assert Searcher(snapshot).statistics([word]) == Searcher(node(merged(segments))).statistics([word])
