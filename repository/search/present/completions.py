"""Ways to finish a query. Each ends in a phrase that a live page has, spelt as that page spells it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from repository.search.candidate import Candidate
from repository.search.model import MAX_COMPLETIONS, Filters, QueryError
from repository.search.parse.filters import labels_of
from repository.search.parse.parser import parse
from repository.search.parse.syntax import (
    AllOf,
    AnyOf,
    Not,
    Phrase,
    Query,
    Word,
    all_of,
    any_of,
    last_quotation,
    words_of,
)
from repository.search.plan.planner import make_plan
from repository.search.plan.statistics import GlobalStats
from repository.search.protocol import EXACT_TOTAL, NodeSearcher, QueryPlan
from repository.text.tokeniser import located, split

_LONGEST_TEXT = 200  # Nobody types more.
_CONSIDERED = 2 * MAX_COMPLETIONS
_LONGEST_GAP = 2  # If no page has the words side by side, "giant li" may become "giant water lilies".
_TRIED_WITH_GAPS = 20
_NO_FILTERS = Filters()
_QUOTE = re.compile('["“”„]')
_FILTER_VALUE = re.compile(r"(?:site|section|lang|type|tag|after|before):\S*\Z", re.IGNORECASE)
# What ends just before the last run of plain words: an operator, or a whole unit that has one.
_OPERATOR = re.compile(
    r"""["“”„«»(),;!?]|(?<!\S)OR\s|\*|(?<![^\s(])(?:-?[a-z]+:|-(?!-))(?:[^\s"“„(]*\s)?""",
)
_REST_OF_COMPOUND = re.compile(r"(?:(?:[-._]+|['’](?!s\b))[^\W_]+){1,4}")
_NEXT_WORD = re.compile(r" ([^\W\d_]+(?:[-'’](?!s\b)[^\W\d_]+)?)")
_BREAK = re.compile(r"""\w{3}[.:] |[,;!?|=()\[\]{}<>"“”]""")
_SENTENCE_START = re.compile(r"(?:\A|[.!?:] )\Z")


class _Probe(NamedTuple):
    """What the query that ends in a phrase finds."""

    phrase: tuple[str, ...]
    plan: QueryPlan
    total: int
    best: Candidate


def complete(nodes: Sequence[NodeSearcher], text: str, limit: int = 10, filters: Filters = _NO_FILTERS) -> list[str]:
    """Whole queries that finish the last word of `text`. Those that find the most pages come first."""
    if not 0 <= limit <= MAX_COMPLETIONS:
        raise QueryError(f"the limit of completions must be from 0 to {MAX_COMPLETIONS}")
    labels = labels_of(filters)
    start = max((operator.end() for operator in _OPERATOR.finditer(text[:_LONGEST_TEXT])), default=0)
    typed = split(text[start:]) if len(text) <= _LONGEST_TEXT and not _FILTER_VALUE.search(text) else []
    if not typed or not text.endswith(typed[-1][0]):
        return []
    before = text[: text.index(typed[0][0], start)]
    *leading, prefix = [term for _, term in typed]

    endings = [Word(term, "exact") for term in set().union(*(node.completions(prefix, _CONSIDERED) for node in nodes))]
    stats = GlobalStats(nodes, endings)
    counts = {(*leading, word.term): count for word in endings if (count := stats.frequency(word))}
    phrases = sorted(counts, key=lambda phrase: (-counts[phrase], phrase))[:_CONSIDERED]
    if not phrases or not (context := _context(before)):
        return []
    is_alone = not (
        leading or labels or isinstance(context, AllOf | AnyOf) or any(word.field for word in words_of(context))
    )
    found: list[list[str]] = []
    for gap in (0, _LONGEST_GAP) if leading else (0,):
        tried = phrases[: 2 * limit] if is_alone else phrases[:_TRIED_WITH_GAPS] if gap else phrases
        queries = {phrase: all_of([_ending_in(context, phrase, gap), *labels]) for phrase in tried}
        queries = _possible(nodes, queries)
        stats = GlobalStats(nodes, [word for query in queries.values() for word in words_of(query)])
        probes = _probes(nodes, queries, stats, len(queries) if is_alone else limit)
        for probe in probes if is_alone else sorted(probes, key=lambda probe: -probe.total):
            if spellings := _spellings(nodes, probe, gap):
                found.append(spellings)
            if len(found) == limit:
                break
        if found:
            break
    ordered = [spellings[0] for spellings in found] + [name for spellings in found for name in spellings[1:]]
    return [before + spelling for spelling in dict.fromkeys(ordered)][:limit]


def _context(before: str) -> Query | None:
    """The query with one word in place of the phrase, and any open quotation closed."""
    query = parse(f"{before}word" + '"' * (len(_QUOTE.findall(before)) % 2))
    return query and _ending_in(query, ("word",), 0)


def _ending_in(query: Query, phrase: tuple[str, ...], gap: int) -> Query:
    """The query with the very terms of the phrase in place of its last word."""
    match query:
        case Word(field=field):
            words = tuple(Word(term, "exact", field) for term in phrase)
            return Phrase(words, quoted=True) if len(words) > 1 and not gap else all_of([*words])
        case AllOf(parts) | AnyOf(parts):
            return (all_of if isinstance(query, AllOf) else any_of)([*parts[:-1], _ending_in(parts[-1], phrase, gap)])
        case Not(part):  # What is worth excluding is what the rest of the query finds.
            return _ending_in(part, phrase, gap)
    return query


def _possible(nodes: Sequence[NodeSearcher], queries: dict[tuple[str, ...], Query]) -> dict[tuple[str, ...], Query]:
    """Without the queries that end in a quotation which no page has. Most do, and this costs less than a probe."""
    ends = {phrase: end for phrase, query in queries.items() if (end := last_quotation(query))}
    if not ends:
        return queries
    answers = zip(ends, *(node.may_have_phrases(list(ends.values())) for node in nodes), strict=True)
    absent = {phrase for phrase, *found in answers if not any(found)}
    return {phrase: query for phrase, query in queries.items() if phrase not in absent}


def _probes(
    nodes: Sequence[NodeSearcher], queries: dict[tuple[str, ...], Query], stats: GlobalStats, most_found: int
) -> Iterator[_Probe]:
    """Of the queries that find pages. One that cannot be among the `most_found`, the earlier first, is not tried."""
    counts: list[int] = []
    for phrase, query in queries.items():
        plan = make_plan(query, query, stats, "relevance")
        exact = [clause.word for clause in plan.clauses if clause.required and clause.word.form == "exact"]
        most = min([EXACT_TOTAL, *map(stats.frequency, exact)])
        if sum(count >= most for count in counts) < most_found:
            answers = [node.top(plan, 1, False, number) for number, node in enumerate(nodes)]
            if pages := [page for answer in answers for page in answer.candidates]:
                counts.append(min(EXACT_TOTAL, max(plan.known_total, sum(answer.total for answer in answers))))
                yield _Probe(phrase, plan, counts[-1], min(pages))


def _spellings(nodes: Sequence[NodeSearcher], probe: _Probe, gap: int) -> list[str]:
    """The phrase as its best page writes it, and then the name that it begins there, if any."""
    phrase, plan, _, best = probe
    clauses = tuple(clause for clause in plan.clauses if clause.word.term in phrase)
    (hit,) = nodes[best.node].hits(plan._replace(clauses=clauses), [best], True, False)
    places = [(text, start, end) for text in (hit.snippet, hit.title) for start, end in _places(text, phrase, gap)]
    if not places:  # It is only in the URL, or in text that is never shown.
        return []
    text, start, end = min(
        places, key=lambda place: (_end_of_compound(place[0], place[2]) > place[2], place[0][place[1]].isupper())
    )
    end = _end_of_compound(text, end)
    spelling, name_end = text[start:end], end
    while (
        spelling[0].isupper()
        and (word := _NEXT_WORD.match(text, name_end))
        and word[1][0].isupper()
        and name_end - end < 20
    ):
        name_end = word.end()
    if _SENTENCE_START.search(text, 0, start) and spelling[1:].islower():
        spelling = spelling.lower()  # Its capital may be only that of a sentence or a title.
    return [spelling, text[start:name_end]] if name_end > end else [spelling]


def _places(text: str, phrase: tuple[str, ...], gap: int) -> Iterator[tuple[int, int]]:
    """Where the terms stand in order with no break in the sentence, with up to `gap` others among them."""
    words = located(text)
    for first, (start, _, term) in enumerate(words):
        if term == phrase[0]:
            missing = list(phrase)
            for _, end, other in words[first : first + len(phrase) + gap]:
                if other == missing[0] and missing.pop(0) and not missing:
                    if not _BREAK.search(text, start, end):
                        yield start, end
                    break


def _end_of_compound(text: str, end: int) -> int:
    return rest.end() if (rest := _REST_OF_COMPOUND.match(text, end)) else end
