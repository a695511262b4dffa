# cython: boundscheck=False, wraparound=False, binding=False
"""Walks a parsed page once, and gives its visible text with the spans and links in it."""

from array import array
from html import unescape
from typing import Any, TypeAlias

import cython

from gateway_indexer.extraction.panels import Panels
from gateway_indexer.extraction.vocabulary import AttributeKind, Effect
from repository.model import MAX_FRAGMENTS, SpanKind

if not cython.compiled:
    from gateway_indexer.extraction.markup import MarkupReader
    from gateway_indexer.extraction.meta_tags import MetaTags
    from repository.codec.bits import BitWriter
    from repository.codec.interner import Interner
    from repository.codec.memory import View
    from repository.native import Bytes, Longs, Numbers, load, memcpy, u64

    Heading: TypeAlias = cython.struct
    """Where one starts in the text, and where the id that leads to it lies in the markup."""

# As C numbers, for the loops.
BLOCK = Effect.BLOCK
SPACED = Effect.SPACED
HIDDEN = Effect.HIDDEN
PREFORMATTED = Effect.PREFORMATTED
HEADING = Effect.HEADING
NAVIGATION = Effect.NAVIGATION
MAIN = Effect.MAIN
NOSNIPPET = Effect.NOSNIPPET
LINK = Effect.LINK
NOFOLLOW = Effect.NOFOLLOW
METADATA = Effect.METADATA
ARTICLE = Effect.ARTICLE
OPENABLE = Effect.OPENABLE
SELECTED = Effect.SELECTED
IMAGE = Effect.IMAGE
PIECE = Effect.PIECE
RAISED = Effect.RAISED
TERM = Effect.TERM
PLACE = Effect.PLACE

TARGET = AttributeKind.TARGET
NAME = AttributeKind.NAME
CLASS = AttributeKind.CLASS
ID = AttributeKind.ID
STYLE = AttributeKind.STYLE
ALTERNATIVE = AttributeKind.ALTERNATIVE
HIDES = AttributeKind.HIDES
EXPANDS = AttributeKind.EXPANDS
CONTROLS = AttributeKind.CONTROLS

HEADING_SPAN = SpanKind.HEADING
NAVIGATION_SPAN = SpanKind.NAVIGATION
NOSNIPPET_SPAN = SpanKind.NOSNIPPET
ANCHOR_SPAN = SpanKind.ANCHOR
NOFOLLOW_SPAN = SpanKind.NOFOLLOW_ANCHOR

MAX_HEADINGS = MAX_FRAGMENTS
SPACE = cython.declare(cython.const[cython.uchar], 0x20)
NEWLINE = cython.declare(cython.const[cython.uchar], 0x0A)
EACH_BYTE = cython.declare(cython.const[u64], 0x0101010101010101)

# How strongly the markup between two letters suggests that they belong to different words.
WEAK_SEAM = 1
SEAM = 2
RAISED_SEAM = 3

_SPECIAL_BYTES = bytes([byte in b"&\xc2\n" for byte in range(256)])


class Flattened:
    """The text of `markup`, after a first line that holds `title`. If it `selects`, only that of marked elements."""

    if not cython.compiled:
        hrefs: bytes
        """Each link's target, without its fragment and still XML-escaped, and a quotation mark after each."""
        _source: cython.p_const_uchar
        _out: cython.p_uchar
        _spans: Numbers
        _heading_count: int
        _anchors: int
        _span_words: int
        _depth: int
        _hidden_depth: int  # Of the outermost open element that hides its content, or 0.
        _pre_depth: int
        _article_depth: int
        _selected_depth: int
        _is_unselected: bool
        _seam: int  # Before the next text.
        _run_start: int  # Where the latest stretch of text without markup starts.
        _closed_at: int  # The length of the text at the latest end tag.
        _closed: int  # That tag's effects.
        _follows_toggle: bool
        _place_start: int  # Of the latest id that no text has followed, or 0.
        _place_end: int
        _open_depth: list[int]  # By kind: of the element whose span is open.
        _open_span: list[int]

    def __init__(self, title: bytes, markup: bytes, selects: cython.bint = False) -> None:
        self.meta_tags = MetaTags()
        self._panels: Panels | None = None
        self._is_unselected = selects
        self._reader = MarkupReader(markup)
        self._source = markup
        # A separator replaces at least one byte of markup, so the text is never the longer of the two.
        self._buffer = bytearray(len(title) + 2 + len(markup))
        self._length = len(title) + 1
        self._buffer[: self._length] = title + b"\n"
        self._out = self._buffer
        self._span_buffer, self._hrefs, self._headings = BitWriter(), BitWriter(), BitWriter()
        self._walk()
        self.hrefs = self._hrefs.take()
        if self._length > len(title) + 1 and self._out[self._length - 1] <= SPACE:
            self._length -= 1

    def _walk(self) -> cython.int:
        reader = self._reader
        source: cython.p_const_uchar = reader.source
        at: cython.Py_ssize_t = 0
        while source[at]:
            if source[at] != ord("<"):
                end: cython.Py_ssize_t = reader.text_end(at)
                self._copy_text(at, end)
                at = end
            elif source[at + 1] == ord("/"):
                at = reader.read_end_tag(at)
                self._end_tag(reader.effects)
            elif source[at + 1] == ord("!") or source[at + 1] == ord("?"):
                at = reader.skip_comment(at)
            else:
                at = reader.read_start_tag(at, not (self._open_depth[NAVIGATION_SPAN] or self._hidden_depth))
                self._start_tag(reader.effects)
        return 0

    def _copy_text(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.void:
        if self._hidden_depth or self._is_unselected:
            return
        if self._seam and self._parts_words(self._source[at]):
            self._separate(SPACED)
        self._seam = 0
        source: cython.p_const_uchar = self._source
        out: cython.p_uchar = self._out
        length: cython.Py_ssize_t = self._length
        follows_blank: cython.bint = out[length - 1] <= SPACE
        is_special: cython.p_const_uchar = _SPECIAL_BYTES
        keeps_lines: cython.bint = self._pre_depth != 0
        while follows_blank and not keeps_lines and at < end and source[at] <= SPACE:  # Indentation.
            at += 1
        while at < end:
            if at + 8 <= end and _is_plain(load(source + at), follows_blank):
                memcpy(out + length, source + at, 8)
                at, length, follows_blank = at + 8, length + 8, source[at + 7] == SPACE
                continue
            byte: cython.uchar = source[at]
            at += 1
            if not is_special[byte]:  # One test for most bytes, in place of four.
                pass
            elif byte == ord("&"):
                byte = _unescaped(source[at])
                while at < end and source[at] != ord(";"):
                    at += 1
                at += 1
            elif byte == 0xC2 and source[at] == 0xAD:  # A soft hyphen lies inside a word.
                at += 1
                continue
            elif byte == 0xC2 and 0x80 <= source[at] <= 0xA0:  # Control characters and the no-break space.
                at += 1
                byte = SPACE
            elif keeps_lines and byte == NEWLINE:
                length += not follows_blank
                out[length - 1] = NEWLINE
                follows_blank = True
                continue
            # No branch here: the processor cannot predict where words end.
            is_blank: cython.bint = byte <= SPACE
            out[length] = max(byte, SPACE)
            length += 1 - (is_blank & follows_blank)
            follows_blank = is_blank
        if length > self._length:
            self._run_start, self._length, self._place_start = self._length, length, 0

    def _parts_words(self, following: cython.uchar) -> cython.bint:
        """Whether the seam between the text so far and the next lies between two words."""
        out: cython.p_uchar = self._out
        end: cython.Py_ssize_t = self._length
        last: cython.uchar = out[end - 1]
        width: cython.Py_ssize_t = 1 if last < 0x80 else 2
        if not (_is_alphanumeric(out[end - width]) and _is_alphanumeric(following)):
            return False
        if self._seam == WEAK_SEAM:
            return _is_capital(following) and not _is_capital(last)
        if self._seam == SEAM:  # A letter alone is a drop cap, or part of a word that is set letter by letter.
            return end - self._run_start > width or _is_digit(last)
        if not _is_digit(following):  # An ordinal, such as 1st or XIXe, stays whole.
            return not (_is_digit(last) or _is_capital(last))
        is_metres: cython.bint = last == ord("m") and (out[end - 2] < ord("A") or out[end - 3] < ord("A"))
        return not (is_metres and ord("2") <= following <= ord("3"))

    def _start_tag(self, effects: cython.uint) -> cython.int:
        if self._has(HIDES) and not (self._hidden_depth or self._can_open(effects)):
            effects |= HIDDEN
        if self._has(EXPANDS) or effects & BLOCK:
            self._follows_toggle = self._has(EXPANDS) and not self._has(CONTROLS)
        if effects & TERM and self._has(ID):  # As manuals mark what they define.
            effects |= HEADING
        self._enter(effects)
        if effects & METADATA:
            # An article often has its own date in its footer.
            is_aside: cython.bint = self._open_depth[NAVIGATION_SPAN] != 0 and not self._article_depth
            self.meta_tags.add(self._reader, effects, 0 if self._hidden_depth or is_aside else self._length)
        if not (self._hidden_depth or self._is_unselected):
            self._note_seam(effects)
            self._note_place(effects)
        if effects & LINK and self._has(TARGET):
            self._open_anchor(effects, self._reader.value_start[TARGET], self._reader.value_end[TARGET])
        if effects & IMAGE and self._has(ALTERNATIVE):
            self._copy_text(self._reader.value_start[ALTERNATIVE], self._reader.value_end[ALTERNATIVE])
        if self._reader.is_empty:
            self._leave(effects)
        return 0

    def _has(self, purpose: cython.uint) -> cython.bint:
        """As `MarkupReader.has`, which a call from this module could not inline."""
        return self._reader.present >> purpose & 1 != 0

    def _can_open(self, effects: cython.uint) -> cython.bint:
        if effects & OPENABLE or (effects & BLOCK and self._follows_toggle):
            return True
        if not self._has(ID):
            return False
        self._panels = self._panels or Panels(self._reader.markup)
        return self._panels.can_open(self._reader.value(ID))

    def _note_seam(self, effects: cython.uint) -> cython.void:
        if effects & RAISED:
            self._seam = RAISED_SEAM
        elif self._closed_at == self._length and (effects | self._closed) & PIECE and not self._pre_depth:
            # Word processors cut words into spans that have a style and no class.
            is_formatting: cython.bint = self._has(STYLE) and not self._has(CLASS)
            self._seam = self._seam or (SEAM if effects & self._closed & PIECE and not is_formatting else WEAK_SEAM)

    def _note_place(self, effects: cython.uint) -> cython.int:
        """A heading's id is its own, or else one just before it, or else the first within it."""
        purpose: cython.uint = NAME if effects & LINK and not self._has(ID) else ID
        if not effects & (HEADING | PLACE) or self._open_depth[NAVIGATION_SPAN]:
            return 0
        if self._has(purpose):
            self._place_start, self._place_end = self._reader.value_start[purpose], self._reader.value_end[purpose]
        if effects & HEADING:
            if self._heading_count == MAX_HEADINGS:
                return 0
            self._headings.extend(cython.sizeof(Heading))
            self._heading(self._heading_count)[0] = Heading(self._length, 0, 0)
            self._heading_count += 1
        elif not (self._open_depth[HEADING_SPAN] and self._heading_count):
            return 0
        heading = self._heading(self._heading_count - 1)
        if self._place_start and heading.id_start == heading.id_end:
            heading.id_start, heading.id_end, self._place_start = self._place_start, self._place_end, 0
        return 0

    def _heading(self, number: cython.Py_ssize_t) -> cython.pointer[Heading]:
        return cython.cast(cython.pointer[Heading], self._headings.data) + number

    def _end_tag(self, effects: cython.uint) -> cython.void:
        self._leave(effects)
        self._closed, self._closed_at = effects, self._length
        if effects & RAISED and not self._hidden_depth:
            self._seam, self._run_start = SEAM, 0

    def _enter(self, effects: cython.uint) -> cython.int:
        self._depth += 1
        if self._hidden_depth:
            return 0
        self._separate(effects)
        if effects & HIDDEN:
            self._hidden_depth = self._depth
            return 0
        if effects & PREFORMATTED and not self._pre_depth:
            self._pre_depth = self._depth
        if effects & ARTICLE and not self._article_depth:
            self._article_depth = self._depth
        if effects & SELECTED and self._is_unselected:
            self._is_unselected, self._selected_depth = False, self._depth
            self._separate(BLOCK)
        if effects & (MAIN | SELECTED):  # An unclosed menu can swallow the page.
            self._close(NAVIGATION_SPAN)
        elif effects & NAVIGATION:
            self._open(NAVIGATION_SPAN)
        if effects & HEADING:
            self._open(HEADING_SPAN)
        if effects & NOSNIPPET:
            self._open(NOSNIPPET_SPAN)
        return 0

    def _leave(self, effects: cython.uint) -> cython.void:
        kind: cython.uint
        for kind in range(HEADING_SPAN, ANCHOR_SPAN + 1):
            if self._open_depth[kind] == self._depth:
                self._close(kind)
        if self._hidden_depth == self._depth:
            self._hidden_depth = 0
        if self._pre_depth == self._depth:
            self._pre_depth = 0
        if self._article_depth == self._depth:
            self._article_depth = 0
        if self._selected_depth == self._depth:
            self._is_unselected, self._selected_depth = True, 0
        if not self._hidden_depth:
            self._separate(effects)
        self._depth -= 1

    def _separate(self, effects: cython.uint) -> cython.void:
        if effects & (BLOCK | SPACED) and self._out[self._length - 1] > SPACE:
            self._out[self._length] = SPACE
            self._length += 1
        if effects & BLOCK:
            self._out[self._length - 1] = NEWLINE

    def _open_anchor(self, effects: cython.uint, href: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        self._close(ANCHOR_SPAN)
        if self._last_anchor_end == self._length and not self._hidden_depth:
            self._separate(SPACED)  # Style sheets keep neighbouring links apart.
        at: cython.Py_ssize_t = href
        while at < end and (self._source[at] != ord("#") or self._source[at - 1] == ord("&")):
            at += 1
        self._hrefs.raw(self._source + href, at - href)
        self._hrefs.raw(b'"', 1)
        self._open(ANCHOR_SPAN)
        self._spans[self._span_words - 4] = NOFOLLOW_SPAN if effects & NOFOLLOW else ANCHOR_SPAN
        self._spans[self._span_words - 1] = self._anchors
        self._anchors += 1
        return 0

    def _open(self, kind: cython.uint) -> cython.int:
        if self._open_depth[kind]:
            return 0
        self._span_buffer.extend(16)
        self._spans = cython.cast(Numbers, self._span_buffer.data)
        self._open_depth[kind] = self._depth
        self._open_span[kind] = self._span_words
        self._spans[self._span_words] = kind
        self._spans[self._span_words + 1] = self._length
        self._spans[self._span_words + 2] = 0
        self._span_words += 4
        return 0

    def _close(self, kind: cython.uint) -> cython.void:
        if self._open_depth[kind]:
            self._open_depth[kind] = 0
            self._spans[self._open_span[kind] + 2] = self._length
            if kind == ANCHOR_SPAN:
                self._last_anchor_end = self._length

    def text(self) -> bytes:
        text: bytes = self._out[: self._length]
        return text

    def fragments(self, text_size: cython.Py_ssize_t) -> list[tuple[int, str]]:
        """As a `Page` holds them. A heading without an id is there only to end the fragment before it."""
        found: list[tuple[int, str]] = []
        name = ""
        number: cython.Py_ssize_t
        for number in range(self._heading_count):
            heading = self._heading(number)
            is_empty: cython.bint = number + 1 < self._heading_count and heading[1].start == heading.start
            if not is_empty and heading.start < text_size and (name or heading.id_start < heading.id_end):
                name = self._source[heading.id_start : heading.id_end].decode("utf-8")
                found.append((heading.start, unescape(name) if "&" in name else name))
        return found

    def spans_and_links(self, keys: object, own_key: u64, follow: cython.bint) -> tuple[Any, Any]:
        """The spans and links as a `Page` holds them, given a key for each of `hrefs`: 0 and `own_key` drop a link."""
        view, numbers, links, kept = View(keys), Interner(), BitWriter(), BitWriter()
        start: cython.uint = 0
        at: cython.Py_ssize_t
        for at in range(0, self._span_words, 4):
            span: Numbers = self._spans + at
            kind: cython.uint = span[0]
            link: cython.Py_ssize_t = 0
            if kind >= ANCHOR_SPAN:
                key: u64 = cython.cast(Longs, view.data)[span[3]] if span[3] < view.size // 8 else 0
                if key in (0, own_key):
                    continue
                link = numbers.intern(cython.cast(Bytes, cython.address(key)), 8)
                if 8 * link == links.size:
                    links.long(key)
            # Leave out a separator at either end, but keep the spans in order.
            first: cython.uint = span[1] + (span[1] < span[2] and self._out[span[1]] <= SPACE)
            end: cython.uint = span[2] - (first < span[2] and self._out[span[2] - 1] <= SPACE)
            if kind < ANCHOR_SPAN and end <= first:
                continue
            start = min(max(start, first), self._length)
            out: Numbers = cython.cast(Numbers, kept.extend(16))
            out[0] = NOFOLLOW_SPAN if kind == ANCHOR_SPAN and not follow else kind
            out[1], out[2], out[3] = start, max(start, min(end, self._length)), link
        return array("I", kept.take()), array("Q", links.take())


def _is_plain(eight: u64, follows_blank: cython.bint) -> cython.bint:
    """Whether eight bytes of text stay as they are: no control, escape or C2, and no space after a blank."""
    spaces: u64 = _below(eight, SPACE + 1)
    others: u64 = _below(eight, SPACE) | _below(eight ^ ord("&") * EACH_BYTE, 1) | _below(eight ^ 0xC2 * EACH_BYTE, 1)
    return not (others | spaces & (spaces << 8 | follows_blank << 7))


def _below(eight: u64, limit: cython.uchar) -> u64:
    """The top bit of each byte says whether it is below the limit, which is ASCII."""
    return ~((eight & 0x7F * EACH_BYTE) + (0x80 - limit) * EACH_BYTE | eight) & 0x80 * EACH_BYTE


def _unescaped(initial: cython.uchar) -> cython.uchar:
    """What an escape stands for, by its first letter. The serialiser writes only white space as a number."""
    if initial == ord("a"):
        return ord("&")
    if initial == ord("l"):
        return ord("<")
    if initial == ord("q"):
        return ord('"')
    return ord(">") if initial == ord("g") else SPACE


def _is_digit(byte: cython.uchar) -> cython.bint:
    return ord("0") <= byte <= ord("9")


def _is_capital(byte: cython.uchar) -> cython.bint:
    return ord("A") <= byte <= ord("Z")


def _is_alphanumeric(first: cython.uchar) -> cython.bint:
    """By a character's first byte. It leaves out combining marks, and the scripts that put no space between words."""
    return _is_digit(first) or _is_capital(first & 0xDF) or 0xC3 <= first <= 0xCA or 0xCE <= first <= 0xDB
