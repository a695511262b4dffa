"""OpenDocument texts, sheets and slides. The converters that read them also give comments and hidden sheets."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from xml.etree import ElementTree

from gateway_indexer.extraction.model import Declined
from gateway_indexer.extraction.readers.document import ParsedDocument, escape, real_title
from gateway_indexer.traffic.http.codings import MAX_DECODED_BYTES

_UNSEEN = frozenset(
    "annotation binary-data content-validations deletion desc forms hidden-paragraph hidden-text note-citation notes "
    "ruby-text script title tracked-changes covered-table-cell table-source".split()
)
_HIDING = frozenset(
    [
        *(("display", value) for value in ("none", "false", "condition")),
        *(("visibility", value) for value in ("hidden", "collapse", "filter")),
    ]
)
_TAGS = {"h": "h2", "p": "p", "line-break": "br", "s": "td", "tab": "td", "table-cell": "td", "table-row": "tr"}
_MOST_COLUMNS = 16_384
_DAMAGE = (zipfile.BadZipFile, zlib.error, ElementTree.ParseError, EOFError, LookupError, RuntimeError, ValueError)


def read_opendocument(body: bytes, media_type: str) -> ParsedDocument:
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as package:
            content, styles, about = (_part(package, f"{name}.xml") for name in ("content", "styles", "meta"))
        walk = _Walk(_hiding_styles(styles, content), is_sheet=media_type.endswith("spreadsheet"))
        markup = "".join(part for element in content.iterfind("{*}body") for part in walk.markup(element))
    except _DAMAGE:
        raise Declined("unreadable_document") from None
    return ParsedDocument(real_title(about.findtext(".//{*}title", "")), [markup], media_type)


def _part(package: zipfile.ZipFile, name: str) -> ElementTree.Element:
    if name not in package.namelist():
        return ElementTree.Element("missing")
    if package.getinfo(name).file_size > MAX_DECODED_BYTES:
        raise Declined("decoded_too_large")
    with package.open(name) as file:
        return ElementTree.parse(file).getroot()


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _attributes(element: ElementTree.Element) -> dict[str, str]:
    return {_local(name): value for name, value in element.items()}


def _hiding_styles(*parts: ElementTree.Element) -> set[str]:
    """The names of the styles that hide, by themselves or through a parent."""
    found, heirs = [], dict[str, list[str]]()
    for style in (style for part in parts for style in part.iterfind("*/{*}style")):
        attributes = _attributes(style)
        heirs.setdefault(attributes.get("parent-style-name", ""), []).append(attributes.get("name", ""))
        if any(_HIDING.intersection(_attributes(properties).items()) for properties in style):
            found.append(attributes["name"])
    for name in found:
        found += heirs.pop(name, ())
    return set(found)


class _Walk:
    def __init__(self, hiding_styles: set[str], *, is_sheet: bool) -> None:
        self._hiding_styles, self._is_sheet = hiding_styles, is_sheet
        self._tags = _TAGS | {"p": "td"} if is_sheet else _TAGS
        self._hidden_columns: list[bool] = []
        self._column = 0

    def markup(self, element: ElementTree.Element) -> Iterator[str]:
        name, attributes = _local(element.tag), _attributes(element)
        is_hidden = attributes.get("style-name") in self._hiding_styles or not _HIDING.isdisjoint(attributes.items())
        is_hidden |= self._is_in_hidden_column(name, attributes, is_hidden)
        # A folded group's rows and columns say themselves that they are hidden, and its columns must be counted.
        if (is_hidden and not name.endswith("-group")) or name in _UNSEEN:
            return
        tag = self._tags.get(name, "b")
        if name == "table" and self._is_sheet:
            yield f"<p>{escape(attributes.get('name', ''))}</p>"
        yield f"<{tag}>{escape(element.text or '')}"
        notes: list[str] = []
        for child in element:
            if child.tag.endswith("}note"):  # It comes after its paragraph, to keep the sentence whole.
                notes += self.markup(child)
            else:
                yield from self.markup(child)
            yield escape(child.tail or "")
        yield f"</{tag}>"
        yield from notes

    def _is_in_hidden_column(self, name: str, attributes: dict[str, str], is_hidden: bool) -> bool:
        repeats = int(attributes.get("number-columns-repeated", 1))
        if name == "table":
            self._hidden_columns = []
        elif name == "table-column":
            self._hidden_columns += [is_hidden] * min(repeats, _MOST_COLUMNS - len(self._hidden_columns))
        elif name == "table-row":
            self._column = 0
        elif name.endswith("table-cell"):
            self._column += repeats
            return self._hidden_columns[self._column - repeats : self._column - repeats + 1] == [True]
        return False
