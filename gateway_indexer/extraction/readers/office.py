"""Word, PowerPoint and Excel files, old and new. The file's content says which it is, whatever its label.

Two libraries share the work, since each shows text that the other leaves out. office-oxide gives the hidden rows and
columns of a sheet, and anydoc gives tracked deletions, hidden text and hidden slides.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

import anydoc
import msgspec
import office_oxide

from gateway_indexer.extraction.model import Declined
from gateway_indexer.extraction.readers.document import ParsedDocument, escape, real_title
from gateway_indexer.extraction.readers.opendocument import read_opendocument
from repository.media_types import MEDIA_TYPES

_TAGS = {"heading": "h2", "line_break": "br", "text": "b", "footnote_ref": "sup", "endnote_ref": "sup"}


class _Node(msgspec.Struct, gc=False):
    """Of office-oxide's tree. Speaker notes are in a field that is not named here."""

    type: str = ""
    text: str = ""
    content: list[_Node] = []
    elements: list[_Node] = []
    items: list[_Node] = []
    nested: _Node | None = None
    rows: list[_Node] = []
    cells: list[_Node] = []
    hidden: bool = False
    marker: str | None = None
    author: str | None = None

    @property
    def is_comment(self) -> bool:
        """A comment comes as an endnote with an author or a label."""
        return self.type == "endnote" and (self.author is not None or self.marker not in (None, "endnote"))


class _Properties(msgspec.Struct):
    title: str | None = None


class _Tree(msgspec.Struct):
    metadata: _Properties
    sections: list[_Node]


def read_office(body: bytes) -> ParsedDocument:
    try:
        match kind := anydoc.format_from_bytes(body):
            case "doc" | "docx" | "ppt" | "pptx":
                return _read_text_or_slides(body, kind)
            case "xlsx":
                markup = "".join(map(_sheet_markup, anydoc.to_document(body, kind).blocks))
                return ParsedDocument("", [markup], MEDIA_TYPES["xlsx" if body.startswith(b"PK") else "xls"])
            case "odt" | "ods" | "odp":
                return read_opendocument(body, MEDIA_TYPES[kind])
    except (anydoc.ConvertError, office_oxide.OfficeOxideError, msgspec.DecodeError, RecursionError):
        pass
    raise Declined("unreadable_document")


def _read_text_or_slides(body: bytes, kind: Literal["doc", "docx", "ppt", "pptx"]) -> ParsedDocument:
    with office_oxide.Document.from_bytes(body, kind) as document:
        tree = msgspec.json.decode(document.to_ir_json(), type=_Tree)
    title = real_title(tree.metadata.title or "")
    markup = "".join(part for section in tree.sections for part in _node_markup(section))
    # A file without a title gets that of its first slide, which may be hidden.
    if tree.sections and tree.sections[0].hidden:
        title = ""
    return ParsedDocument(title, [markup], MEDIA_TYPES[kind])


def _node_markup(node: _Node) -> Iterator[str]:
    if node.hidden or node.is_comment or node.type.startswith("comment"):
        return
    tag = _TAGS.get(node.type, "div")
    yield f"<{tag}>{escape(node.text)}"
    for child in (*node.content, *node.elements, *node.items, *node.rows, *node.cells, *filter(None, [node.nested])):
        yield from _node_markup(child)
    yield f"</{tag}>"


def _sheet_markup(block: anydoc.Block) -> str:
    """A sheet's name, or its cells with a line for each row."""
    if block.table is None:
        return f"<p>{_block_text(block)}</p>"
    rows = ((part for slot in row if slot.cell for part in slot.cell.blocks) for row in block.table.grid)
    return "".join(f"<p>{' '.join(map(_block_text, row))}</p>" for row in rows)


def _block_text(block: anydoc.Block) -> str:
    return escape("".join(map(_inline_text, block.content or ())))


def _inline_text(inline: anydoc.Inline) -> str:
    return inline.text or "".join(map(_inline_text, inline.content or ())) or " "
