# cython: infer_types=True
"""What a query's words and filters mean in one segment: their cursors, counts and conditions."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from heapq import nlargest
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from repository.format.blocks import FIELDS
from repository.format.postings import TermFilter
from repository.format.segment import Profile
from repository.query.conditions import (
    Both,
    Condition,
    Either,
    HasPhrase,
    HasProfile,
    HasWord,
    IsDated,
    Negation,
)
from repository.query.cursors import AnchorCursor, Cursor, ProfileSet, TermCursor, union
from repository.query.prefixes import Expansion, PrefixCursor
from repository.query.scoring import Standing, hottest
from repository.query.snapshot import LiveSegment
from repository.query.syntax import AllOf, AnyOf, Dates, Label, Not, Phrase, Query, Word
from repository.text import stems

if TYPE_CHECKING:
    from repository.format.links import LinkIndex

OTHER_FORM = 0.7  # The strength of "indexes" when "index" was asked for.
MAX_MEMO_ENTRIES = 4096
NEVER = Condition()
_LONGEST_ENDING = 12  # In bytes, after a word's root.
_TYPE_NAMES = {"text": "text/plain", "txt": "text/plain", "xhtml": "application/xhtml+xml"}

_T = TypeVar("_T")


class _Form(NamedTuple):
    term: str
    start: int
    end: int
    admitted: ProfileSet | None
    """The pages in whose language this is a form of the word, if not all."""


class Lexicon:
    """Serves one request. What holds for longer is remembered in the segment."""

    def __init__(self, pages: LiveSegment, links: LinkIndex | None) -> None:
        self.pages = pages
        self.segment = pages.segment
        self.links = links
        self._expansions: dict[Word, Expansion] = {}
        # Counts hold until a page dies, and visits, which also make a new LiveSegment, come far more often.
        self._counts = _remember(pages.memo, "counts", self._inherit_counts)

    def size(self) -> tuple[int, int]:
        """The number of live pages, and their total length."""
        live = self.pages.live
        return _remember(self._counts, "size", lambda: (live.count(1), self.segment.column("length").live_total(live)))

    def frequencies(self, word: Word) -> dict[str, int]:
        return _remember(self._counts, word, lambda: self._count(word))

    def standing(self, now: int) -> Standing:
        heat = self.pages.heat
        most = _remember(self.pages.memo, "hottest", lambda: hottest(heat, len(self.segment)))
        return Standing(heat, most, _remember(self.segment.memo, "errors", self._error_pages), now)

    def cursor(self, word: Word, average: float, anchors: bool = True, kept: int = 1) -> Cursor:
        if word.form == "prefix":
            return PrefixCursor(self._expansion(word), average)
        postings, field = self.segment.postings, FIELDS[word.field]
        cursors: list[Cursor] = [
            TermCursor(postings, start, end, average, 1 if term == word.term else OTHER_FORM, field, admitted, kept)
            for term, start, end, admitted in self._forms(word)
        ]
        if anchors and word.form == "stem" and not field and (described := self._described(word.term)):
            cursors.insert(0, AnchorCursor(described))
        return union(cursors)

    def condition(self, query: Query, ready: dict[Word, Cursor], anchors: bool = True) -> Condition:
        """NEVER, if it is plain that no page meets it. `ready` has cursors that will stand on each page tested."""
        match query:
            case Word():
                cursor = self.cursor(query, 1, anchors)
                return HasWord(cursor) if cursor.cost else NEVER
            case Phrase(words):
                exact = [word._replace(form="exact") for word in words]
                terms = [ready.get(word) or self.cursor(word, 1) for word in exact]
                found = [cursor for cursor in terms if isinstance(cursor, TermCursor)]
                return HasPhrase(self.segment.table, found, words[0].field) if len(found) == len(words) else NEVER
            case Label():
                members = _remember(self.segment.memo, query, lambda: self._members(lambda each: _has(each, query)))
                return HasProfile(self._profile_set(members)) if any(members) else NEVER
            case Dates(start, end):
                return IsDated(self.segment.table, start, end)
            case Not(part):
                return Negation(
                    self.condition(part, ready, anchors=False)
                )  # What others say of a page cannot exclude it.
            case AllOf(parts):
                tests = [
                    self.condition(part, ready, anchors) for part in sorted(parts, key=lambda p: isinstance(p, Phrase))
                ]
                return NEVER if NEVER in tests else reduce(Both, tests)
            case AnyOf(parts):
                tests = [test for part in parts if (test := self.condition(part, ready, anchors)) is not NEVER]
                return reduce(Either, tests) if tests else NEVER

    def commonest(self, prefix: str, count: int) -> list[str]:
        def find() -> list[str]:
            terms = nlargest(count, self.segment.postings.terms(prefix.encode()), key=lambda term: term[2] - term[1])
            return [term.decode(errors="replace") for term, _, _ in terms]

        return _remember(self.segment.memo, ("commonest", prefix, count), find)

    def _inherit_counts(self) -> dict[object, object]:
        live, counts = cast("tuple[bytes, dict[object, object]]", self.segment.memo.get("counts", (b"", {})))
        counts = counts if live == self.pages.live else {}
        self.segment.memo["counts"] = self.pages.live, counts
        return counts

    def _count(self, word: Word) -> dict[str, int]:
        if word.form == "prefix":
            return {word.term: self._expansion(word).count(self.pages.live)}
        postings, field = self.segment.postings, FIELDS[word.field]
        whole = self.size()[0] == len(self.segment) and not field
        return {
            term: end - start
            if whole and admitted is None
            else TermCursor(postings, start, end, 1, 1, field, admitted, 1).count(self.pages.live)
            for term, start, end, admitted in self._forms(word)
        }

    def _forms(self, word: Word) -> list[_Form]:
        stemmed = word.form == "stem"
        return _remember(self.segment.memo, (word.term, stemmed), lambda: self._find_forms(word.term, stemmed))

    def _find_forms(self, term: str, stemmed: bool) -> list[_Form]:
        """The term, and those that share its stem in the language of some page. The rarest comes first."""
        postings = self.segment.postings
        start, end = postings.find(term.encode())
        forms = [_Form(term, start, end, None)] if start < end else []
        languages = _remember(self.segment.memo, "languages", self._languages) if stemmed else {}
        others: dict[tuple[str, int, int], int] = {}
        for language, members in languages.items():
            for root in map(str.encode, stems.roots(language, term)):
                wanted = stems.stem(language, term)
                for other, start, end in postings.terms(root, TermFilter(len(root) + _LONGEST_ENDING)):
                    text = other.decode(errors="replace")
                    if text != term and stems.stem(language, text) == wanted:
                        others[text, start, end] = others.get((text, start, end), 0) | members
        for (text, start, end), members in others.items():
            flags = members.to_bytes(len(self.segment.profiles))
            forms.append(_Form(text, start, end, None if all(flags) else self._profile_set(flags)))
        return sorted(forms, key=lambda form: (form.end - form.start, form.term))

    def _languages(self) -> dict[str, int]:
        """For each stemmer in use, the bytes of a ProfileSet as one number, so that sets can be joined."""
        stemmers = [stems.stemming_language(profile.language) for profile in self.segment.profiles]
        return {name: int.from_bytes(bytes(each == name for each in stemmers)) for name in set(stemmers)}

    def _described(self, term: str) -> list[tuple[int, float]]:
        """The pages that links describe with the term, and how strongly."""
        links = self.links
        if links is None or not (targets := _remember(links.memo, term, lambda: links.anchors(term))):
            return []

        def find() -> list[tuple[int, float]]:
            keys, order = self.segment.column("key"), self.segment.column("by_key")
            pages = [(keys.find(key, order), strength) for key, strength in targets]
            return sorted([(page, strength) for page, strength in pages if page is not None])

        return _remember(self.segment.memo, (term, links.token), find)

    def _expansion(self, word: Word) -> Expansion:
        if word not in self._expansions:
            prefix = word.term.encode()
            start, end = self.segment.postings.between(prefix, prefix + b"\xff")
            self._expansions[word] = Expansion(self.segment.postings, start, end, FIELDS[word.field])
        return self._expansions[word]

    def _error_pages(self) -> ProfileSet | None:
        members = self._members(lambda profile: profile.is_error)
        return self._profile_set(members) if any(members) else None

    def _members(self, belongs: Callable[[Profile], bool]) -> bytes:
        return bytes(map(belongs, self.segment.profiles))

    def _profile_set(self, members: bytes) -> ProfileSet:
        return ProfileSet(self.segment.column("profile"), members)


def _has(profile: Profile, label: Label) -> bool:
    name, value = label
    if name == "site":
        return any(f".{site}".endswith(f".{value}") for site in (profile.site, profile.site.rpartition(":")[0]) if site)
    if name == "tag":
        return value in profile.tags
    if name == "lang":
        return profile.language == value
    return _TYPE_NAMES.get(value, value) in (profile.media_type, profile.media_type.partition("/")[2])


def _remember(memo: dict[object, Any], key: object, compute: Callable[[], _T]) -> _T:
    value: _T = memo.get(key, memo)
    if value is memo:
        if len(memo) >= MAX_MEMO_ENTRIES:
            memo.clear()
        value = memo[key] = compute()
    return value
