"""PDF, through PDFium, with the words mended that typesetting has taken apart."""

import re
import unicodedata

import pypdfium2

from gateway_indexer.extraction.model import Declined
from gateway_indexer.extraction.readers.document import ParsedDocument, escape, real_title

_BREAK = "\ufffe"
"""PDFium puts it for a hyphen at the end of a line, and joins the lines."""
_BROKEN_WORD = re.compile(rf"\b(\w++){_BREAK}(\w++)")
_WORD = re.compile(rf"[\w{_BREAK}-]+")
_LONG_WORD = 18
_MARKS = dict(
    zip("`´ˆ˜¯˘˙¨˚˝ˇ¸˛", "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328", strict=True)
)
# TeX draws an accent and then its letter, and a cedilla either way. People also type ` as a quote, and ´ before an s.
_LOOSE_ACCENT = re.compile(r"(?P<mark>[`´ˆ˜¯˘˙¨˚˝ˇ¸˛])(?<!\W`)(?<!^`)(?!(?<=[`´])s\b)(?P<letter>[^\W\d])")
_LATE_CEDILLA = re.compile(r"(?P<letter>[cCsS])(?P<mark>¸)")


def read_pdf(body: bytes) -> ParsedDocument:
    try:
        with pypdfium2.PdfDocument(body) as pdf:
            pages = []
            for page in pdf:
                pages.append(_with_accents(page.get_textpage().get_text_range()))
                page.close()
            title = _title(pdf)
    except pypdfium2.PdfiumError:
        raise Declined("unreadable_document") from None
    hyphens = _Hyphens(pages)
    texts = [escape(hyphens.mend(text)) for text in pages]
    # An empty heading is a place that a link can lead to, and viewers understand `#page=2`.
    parts = [f"<pre>{text}</pre>" for text in texts[:1]]
    parts += (f'<h2 id="page={number}"/><pre>{text}</pre>' for number, text in enumerate(texts[1:], 2) if text)
    parts.append(f'<p data-nosnippet="">{" ".join(hyphens.other_readings)}</p>')
    return ParsedDocument(real_title(title), parts, "application/pdf")


def _title(pdf: pypdfium2.PdfDocument) -> str:
    try:
        return str(pdf.get_metadata_value("Title"))
    except UnicodeDecodeError as fault:  # A program that cuts titles short may cut a character in two.
        return fault.object.decode("utf-16-le", "ignore")


def _with_accents(text: str) -> str:
    return _LOOSE_ACCENT.sub(_compose, _LATE_CEDILLA.sub(_compose, text) if "¸" in text else text)


def _compose(match: re.Match[str]) -> str:
    composed = unicodedata.normalize("NFC", match["letter"].replace("ı", "i") + _MARKS[match["mark"]])
    return composed if len(composed) == 1 else match[0]


class _Hyphens:
    """A hyphen at the end of a line may divide one word or join two. The rest of the document often tells which."""

    def __init__(self, pages: list[str]) -> None:
        self.other_readings: dict[str, None] = {}
        """Where it does not tell, the less likely reading can be searched too."""
        self._words: set[str] = set()
        if any(_BREAK in text for text in pages):
            for text in pages:
                self._words.update(_WORD.findall(text.lower()))

    def mend(self, text: str) -> str:
        return _BROKEN_WORD.sub(self._read, text).replace(_BREAK, "-") if _BREAK in text else text

    def _read(self, match: re.Match[str]) -> str:
        first, second = match.groups()
        joined, hyphenated = first + second, f"{first}-{second}"
        if joined.lower() in self._words:
            return joined
        if hyphenated.lower() in self._words:
            return hyphenated
        is_compound = (
            {first.lower(), second.lower()} <= self._words
            or len(joined) >= _LONG_WORD
            or not (joined.isalpha() and (second.islower() or first.isupper()))
        )
        self.other_readings[joined if is_compound else hyphenated] = None
        return hyphenated if is_compound else joined
