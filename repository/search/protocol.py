"""What the coordinator asks of a node, and the plain values that pass between them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeVar

from repository.search.candidate import Candidate
from repository.search.model import Hit, PageInfo, SearchRequest, Sort
from repository.search.parse.syntax import Phrase, Query, Variant, Word
from repository.search.settings import SearchSettings

_T = TypeVar("_T")

CHECK_SECONDS = 0.01
"""How long a node matches before it asks whether the request goes on. Asking needs the GIL."""
EXACT_TOTAL = 1000
"""A total below this is exact. Counting further would keep a node from skipping the pages that cannot rank."""
RERANKED = 50
"""How many of the best pages are scored a second time, more closely."""
FEW = 10
"""With fewer matches, a broader query is tried too."""
MAX_SECTION_DEPTH = 4


class Statistics(NamedTuple):
    """Of live pages only."""

    pages: int
    length: int
    time: int
    frequencies: list[dict[str, int]]
    """For each word asked about, the number of pages that have each of its forms."""


class Clause(NamedTuple):
    """A word that adds to the score."""

    word: Word
    weight: float
    required: bool = False
    near: bool = False
    """Whether it earns a bonus for standing near the query's neighbouring words."""
    in_phrase: bool = False
    """Whether it is asked for only as part of a phrase, and so is not highlighted where it stands alone."""


class QueryPlan(NamedTuple):
    """A query, with the statistics that make every node score alike."""

    clauses: tuple[Clause, ...]
    condition: Query | None
    """What a page must satisfy, besides having the required clauses."""
    needs_word: bool
    """Whether only a page with one of the clauses can match."""
    title_hash: int
    average_length: float
    now: int
    sort: Sort
    count_to: int
    """How many matches to count before skipping any: EXACT_TOTAL, or none if there are known to be as many."""
    known_total: int
    """A lower bound on the matches, from the statistics."""
    fingerprints: bool = False
    """Whether to return `Matches.fingerprints`."""
    section_depth: int = 1
    """How many segments of the path the values of the facet "section" have."""


class Matches(NamedTuple):
    total: int
    """Exact if below EXACT_TOTAL, or with facets."""
    candidates: list[Candidate]
    facets: dict[tuple[str, str], int]
    fingerprints: bytes = b""
    """For `rank.copies`, what tells each match's copies. Empty if there are `count_to` matches or more."""


class ResultPage(NamedTuple):
    hits: list[Hit]
    sizes: list[int]
    """How many pages each result stands for, from the first result to the one after the hits."""
    copies: int | None = None
    """Among all matches, if they have been counted."""


class Selected(NamedTuple):
    page: Candidate
    matches: bool
    """Whether the plan finds it too, and so has counted it."""
    facets: list[tuple[str, str]]


class NodeSearcher(Protocol):
    """A node, held still for one request."""

    settings: SearchSettings | None

    def statistics(self, words: Sequence[Word]) -> Statistics: ...

    def top(self, plan: QueryPlan, depth: int, facets: bool, node: int) -> Matches:
        """The best `depth` matches, in any order, labelled with the number `node`. At depth 0 it only counts."""

    def top_hits(self, plan: QueryPlan, depth: int, request: SearchRequest) -> tuple[Matches, ResultPage | None]:
        """`top` for the only node, when nothing will reorder its pages.

        It may go on to the hits, if there are FEW matches or more and `depth` reaches past the last hit. Then the
        candidates are left out, unless the request asks for facets.
        """

    def weigh(self, plan: QueryPlan, pages: Sequence[Candidate]) -> list[float]:
        """What the plan's words alone score in each page."""

    def hits(self, plan: QueryPlan, pages: Sequence[Candidate], snippets: bool, explain: bool) -> list[Hit]: ...

    def term_counts(self, pages: Sequence[Candidate]) -> list[dict[str, int]]:
        """How often each term occurs in the opening of each page."""

    def completions(self, prefix: str, count: int) -> set[str]:
        """Common terms with the prefix, some of which may be in no live page."""

    def may_have_phrases(self, phrases: Sequence[Phrase]) -> list[bool]:
        """For each quotation, False if it is cheap to tell that no page has it."""

    def respellings(self, term: str) -> dict[str, int]:
        """Terms that are spelt nearly so, with their distances. Some may be in no live page."""

    def variants(self, terms: Sequence[str], in_names: bool) -> list[set[Variant]]:
        """For each term, the ways in which pages split it or have it in a compound. Some may be in no live page.

        With `in_names`, the camelCase names that have it as a part instead.
        """

    def option_votes(self, pairs: Sequence[tuple[str, str]]) -> list[int]:
        """For each command and word, by how much live pages favour reading the word as the command's option."""

    def neighbours(
        self, texts: Sequence[str], binding: Query | None, count: int, keys: Sequence[int]
    ) -> dict[int, float]:
        """By key, how near in meaning some pages are: those with `keys`, and the best `count` that meet `binding`.

        `texts` are the query as typed, and perhaps as corrected. The model chooses.
        """

    def select(self, plan: QueryPlan, binding: Query | None, keys: Sequence[int], node: int) -> list[Selected]:
        """The pages with these keys that meet `binding`, scored by the plan even if they lack its words."""

    def page(self, key: int) -> PageInfo | None: ...


def ask_owners(
    nodes: Sequence[NodeSearcher], pages: list[Candidate], ask: Callable[[NodeSearcher, list[Candidate]], list[_T]]
) -> list[_T]:
    """Ask each node once about its own pages, and give the answers in the pages' order."""
    owners = {page.node for page in pages}
    if len(owners) == 1:
        return ask(nodes[owners.pop()], pages)
    answers = {owner: iter(ask(nodes[owner], [page for page in pages if page.node == owner])) for owner in owners}
    return [next(answers[page.node]) for page in pages]
