"""What every reader gives."""

import html
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from isal import isal_zlib

from gateway_indexer import heap

# What programs write where the author gave no title.
_NO_TITLE = re.compile(
    r"""\W*(untitled([\s_-]*(document|page|presentation))?|no\ title|unbenannt|sans\ titre|sin\ título|senza\ titolo
    |document|dokument|slide|folie|(powerpoint\ )?presentation|book|sheet|title|unknown|none|null)?[\W\d]*
    |microsoft\ (word|powerpoint|excel)\ -\ .*
    |.*\.(docx?|dotx?|pptx?|xlsx?|od[tsp]|rtf|pdf|ps|eps|dvi|tex|txt|indd|qxd|qxp|pages|ai|cdr|pmd|fm|tmp|tiff?|jpe?g)
    """,
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(slots=True)
class ParsedDocument:
    title: str
    markup: Iterable[str]
    """Well-formed XML, in pieces. They may be made on demand from a parser's tree."""
    media_type: str
    language: str = ""
    selects: bool = False
    """Some elements are marked as the page's content."""
    linked_data: list[str] = field(default_factory=list)
    """The source of each JSON-LD script."""

    def free_tree(self) -> None:
        """For a large document. Its markup waits compressed, so that it never stands whole beside the tree."""
        heap.return_free_memory()
        packed = [isal_zlib.compress(piece.encode(errors="replace"), 1) for piece in self.markup]
        self.markup = (isal_zlib.decompress(piece).decode() for piece in packed)
        heap.return_free_memory()

    def take_markup(self) -> bytes:
        """In UTF-8."""
        pieces, self.markup = [piece.encode("utf-8", "replace") for piece in self.markup], ()
        return b"".join(pieces)


def escape(text: str) -> str:
    return html.escape(text, quote=False).replace("\0", " ")


def real_title(stated: str) -> str:
    """The title in a file's properties, unless it is a placeholder or a file name."""
    return "" if _NO_TITLE.fullmatch(stated[:1024].strip()) else stated
