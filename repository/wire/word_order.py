# cython: infer_types=True, cdivision=True
# mypy: no-warn-return-any
"""The positions and styles of a batch's words, given its postings. The same code writes them and reads them.

The postings say which terms a page has, and how often. So each word is drawn from those that the page has left.
Likely ones are offered first, and each offer is taken or refused:

1. the next word of an earlier passage, which the page seems to be repeating;
2. the last few words that followed the same term. Taking one makes its passage the one to repeat;
3. failing those, any term, in proportion to how many of it are left.

A *token* is a word's term above its style, and a style is the separator before the word above its case.
Any change to a guess or a context here is a new version of the batch.
"""

from __future__ import annotations

from typing import TypeAlias

import cython

if not cython.compiled:
    from repository.codec.memory import Arena
    from repository.codec.range_coder import Odds, RangeCoder
    from repository.native import Longs, Size, bit_length, memset, prefetch, u32, u64
    from repository.wire.spelling import CASE_BITS, IMPLIED_SEPARATORS

    TermState: TypeAlias = cython.struct
    Follower: TypeAlias = cython.struct
    Share: TypeAlias = cython.struct
    """A term, and how often a page has it."""

AHEAD = cython.declare(cython.const[Size], 4)  # Words whose states an encoder prefetches.
FOLLOWERS = cython.declare(cython.const[Size], 4)
# Where a word came from, for the odds of its style.
REPEATED = cython.declare(cython.const[Size], 0)
FOLLOWED = cython.declare(cython.const[Size], 4)
DRAWN = cython.declare(cython.const[Size], 5)
SEPARATOR_CLASSES = cython.declare(cython.const[u32], 256)


class WordOrder:
    """Add every posting, in order of term, and then code every page. Terms are numbered from 1."""

    def __init__(self, coder: RangeCoder, words: list[int], version: int) -> None:
        """Each page has `words` + 1 tokens: the last has no term, and the separator that ends the page."""
        self._coder, self._counts_separators = coder, version >= 3
        self._unused_separator = IMPLIED_SEPARATORS
        self._spaces = 0  # A bit for each of the last words: whether a space came before it.
        self._arena = Arena()
        self._first_tokens, self._shares_of = self._arena.numbers(len(words) + 1), self._arena.numbers(len(words))
        for page, count in enumerate(words):
            self._first_tokens[page + 1] = self._first_tokens[page] + count + 1
        total: Size = self._first_tokens[len(words)]
        self._shares = cython.cast(cython.pointer[Share], self._arena.allocate(total * cython.sizeof(Share)))
        self._tree = self._arena.numbers(2 << bit_length(max(words)))
        self._repeat_odds, self._follower_odds = self._odds(8 * 16 * 4), self._odds(FOLLOWERS * 2 * 4 * 16 * 4)
        self._separator_odds, self._number_odds = self._odds(2 * 6 * 3 * 3 * 8), self._odds(1 << 13)
        self._case_odds, self._new_separator_odds = self._odds(3 * 5 * 4 * 16 * 4), self._odds(1)
        self._cases_after = self._arena.buffer(SEPARATOR_CLASSES)

    def _odds(self, count: Size) -> Odds:
        return cython.cast(Odds, self._arena.numbers(count))

    def add_posting(self, term: u32, page: u32, count: u32) -> bool:
        """False if the page has no room for it."""
        at = self._first_tokens[page] + self._shares_of[page]
        if at + 1 >= self._first_tokens[page + 1]:
            return False
        self._shares[at] = Share(term, count)
        self._shares_of[page] += 1
        return True

    def start(self, terms: Size, tokens: Longs) -> None:
        """An encoder reads the tokens. A decoder fills them."""
        memory = self._arena.buffer((terms + 1) * cython.sizeof(TermState))  # Each state fills one cache line.
        self._states = cython.cast(cython.pointer[TermState], memory + (-cython.cast(Size, memory) & 63))
        self._left = self._arena.numbers(terms)  # On this page. Apart from the states, it stays in the cache.
        self._tokens = tokens

    def code_page(self, page: Size) -> bool:
        """False if the page's counts do not add up to its words."""
        first: Size = self._first_tokens[page]
        end: Size = self._first_tokens[page + 1] - 1
        shares = self._shares + first
        if self._fill_tree(shares, self._shares_of[page]) != cython.cast(u64, end - first):
            return False
        tokens, states = self._tokens, self._states
        last: u32 = 0
        source: Size = 0  # The token that may be repeated, or 0.
        run: Size = 0
        self._recent = 0
        for at in range(first, end):
            prefetch(states + (tokens[min(at + AHEAD, end)] >> 32))
            wanted: u32 = tokens[at] >> 32
            term: u32 = tokens[source] >> 32 if source else 0
            guess: u32 = cython.cast(u32, tokens[source])
            prefetch(states + term)
            if self._left[term] and self._offer(self._repeat_odds + 64 * _scale(run), term, wanted, end - at):
                origin: Size = REPEATED + (_scale(run) >> 1)
                source, run = source + 1, run + 1
            else:
                taken = self._follower(states + last, term, wanted, end - at)
                if taken < FOLLOWERS:
                    follower = states[last].followers + taken
                    origin, term, guess, source, run = FOLLOWED, follower.term, follower.style, follower.at + 1, 1
                else:  # One word may have been replaced, so a long repeat gets another try.
                    origin, term = DRAWN, self._draw(shares, wanted, end - at)
                    source, run = source + 1 if run > 1 else 0, 0
                prefetch(tokens + source)
            self._take(term)
            style = self._style(states + last, states + term, origin, guess, cython.cast(u32, tokens[at]))
            tokens[at] = cython.cast(u64, term) << 32 | style
            _remember(states + last, Follower(term, style, at))
            self._recent = (self._recent << 1 | (origin != DRAWN)) & 3
            last = term
        closing: u64 = self._separator(cython.cast(u32, tokens[end]) >> CASE_BITS)
        tokens[end] = cython.cast(u32, closing << CASE_BITS)
        return True

    def _fill_tree(self, shares: cython.pointer[Share], count: Size) -> u64:
        """A binary tree in an array. Each node has the number of words that are left below it."""
        tree = self._tree
        self._leaves = 1 << bit_length(max(count - 1, 0))
        memset(tree + self._leaves, 0, 4 * self._leaves)
        total: u64 = 0
        for i in range(count):
            self._states[shares[i].term].leaf = self._leaves + i
            self._left[shares[i].term] = tree[self._leaves + i] = shares[i].count
            total += shares[i].count
        for node in range(self._leaves - 1, 0, -1):
            tree[node] = tree[2 * node] + tree[2 * node + 1]
        return total

    def _offer(self, odds: Odds, term: u32, wanted: u32, left: Size) -> bool:
        """It takes 64 odds: by how rare the term is among the words left, and by how the last two words came."""
        rarity: Size = min(bit_length(left) - bit_length(self._left[term]), 15)
        return self._coder.bit(odds + 4 * rarity + self._recent, term == wanted)

    def _follower(self, last: cython.pointer[TermState], refused: u32, wanted: u32, left: Size) -> Size:
        """The number of the one that was taken, or FOLLOWERS."""
        was_offered: Size = self._left[refused] != 0
        for i in range(FOLLOWERS):
            term: u32 = last.followers[i].term
            if self._left[term] and term != refused:
                odds = self._follower_odds + 64 * (8 * i + 4 * was_offered + min(last.misses >> 6, 3))
                if self._offer(odds, term, wanted, left):
                    return i
                was_offered = 1
        return FOLLOWERS

    def _draw(self, shares: cython.pointer[Share], wanted: u32, left: Size) -> Size:
        tree = self._tree
        part: u32 = self._coder.divide(left)
        before: u32 = 0
        node: Size = 1
        if self._coder.is_decoding:
            while node < self._leaves:
                goes_right: u32 = part >= before + tree[2 * node]
                before += tree[2 * node] * goes_right
                node = 2 * node + goes_right
        else:
            node = up = self._states[wanted].leaf
            while up > 1:
                before += tree[up - 1] * (up & 1)
                up >>= 1
        self._coder.narrow(before, tree[node])
        return shares[node - self._leaves].term

    def _take(self, term: u32) -> None:
        self._left[term] -= 1
        tree = self._tree
        node: Size = self._states[term].leaf
        while node:
            tree[node] -= 1
            node >>= 1

    def _style(
        self, last: cython.pointer[TermState], state: cython.pointer[TermState], origin: Size, guess: u32, wanted: u32
    ) -> Size:
        """The guess is the style of the token that was taken. Without one, it is how the two terms last stood."""
        before: u32 = state.style >> CASE_BITS if state.is_known else 1
        after: u32 = last.separator_after if last.is_known > 1 else 1
        separator: u32 = guess >> CASE_BITS if origin != DRAWN else 1 if last.spaces & 3 == 3 else after
        other: u32 = before if before != separator else after if after != separator else 1
        context: Size = 8 * (9 * origin + 3 * _likeness(before, separator) + _likeness(after, separator))
        context += 4 * (separator == 1) + (self._spaces & 3)
        is_guessed = self._coder.bit(self._separator_odds + 2 * context, wanted >> CASE_BITS == separator)
        if not is_guessed:
            if other != separator and self._coder.bit(
                self._separator_odds + 2 * context + 1, wanted >> CASE_BITS == other
            ):
                separator = other
            else:
                separator = self._separator(wanted >> CASE_BITS)
        last.separator_after, last.is_known = separator, 2
        last.spaces = last.spaces << 1 | (separator == 1)
        self._spaces = self._spaces << 1 | (separator == 1)

        cases = self._cases_after + min(separator, SEPARATOR_CLASSES - 1)
        case: u32 = (guess if origin != DRAWN else state.style) & 3
        context = 0 if not state.is_known else 1 + 2 * (origin != DRAWN and is_guessed) + (separator == before)
        context = 3 * (4 * (16 * (4 * context + case) + (cases[0] & 15)) + (last.style & 3))
        if not self._coder.bit(self._case_odds + context, wanted & 3 == case):
            step: u32 = 1
            while step < 3 and not self._coder.bit(self._case_odds + context + step, wanted & 3 == case ^ step):
                step += 1
            case ^= step
        cases[0] = cases[0] << CASE_BITS | case
        state.style, state.is_known = separator << CASE_BITS | case, max(state.is_known, 1)
        return state.style

    def _separator(self, wanted: u32) -> Size:
        """One that was not guessed. They are numbered in order of first use, so a new one need not be named."""
        if self._counts_separators and self._coder.bit(self._new_separator_odds, wanted == self._unused_separator):
            self._unused_separator += 1
            return self._unused_separator - 1
        return self._coder.number(self._number_odds, wanted)


def _remember(state: cython.pointer[TermState], follower: Follower) -> None:
    """Put it first among the term's followers, in place of an older one of its term or else of the oldest."""
    moving = follower
    state.misses -= state.misses >> 3
    for i in range(FOLLOWERS):
        state.followers[i], moving = moving, state.followers[i]
        if moving.term == follower.term:
            return
    state.misses += 31


def _scale(run: Size) -> Size:
    """From 0 to 7."""
    return run if run < 3 else min(bit_length(run) + 1, 7)


def _likeness(separator: u32, guess: u32) -> Size:
    return 0 if separator == guess else 1 if separator == 1 else 2
