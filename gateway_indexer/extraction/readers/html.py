"""HTML and XHTML."""

import re
from html import escape

import turbohtml

from gateway_indexer.extraction import vocabulary
from gateway_indexer.extraction.model import NO_RULES, ContentRules
from gateway_indexer.extraction.readers.document import ParsedDocument
from gateway_indexer.extraction.readers.text import decode_xml

_XML_ONLY = re.compile(
    r"""<!\[CDATA\[(?P<text>.*?)(\]\]>|\Z)|<(?!br\b)(?P<tag>[\w:-]++)(?P<attributes>("[^"<]*+"|'[^'<]*+'|[^<>"'])*?)/>""",
    re.DOTALL,
)
_NOT_TEXT = ("noscript", "path", "script", "style", "template")
"""An icon's `path` is among them only because it takes long to serialise."""
_HTML = turbohtml.Namespace.HTML
_AS_XML = turbohtml.Html(xml=True)
_LONGEST_SCRIPT_NOTICE = 400
"""In characters, of a `noscript` that only asks for JavaScript to be turned on."""
_NOT_FOR_READERS = "base, link, meta[http-equiv=refresh i], script, style, template"
_EDITORS_TITLES = frozenset(("untitled", "untitled document", "untitled page", "document", "insert title here"))


def read_html(body: bytes, charset: str | None, rules: ContentRules = NO_RULES) -> ParsedDocument:
    return _from_tree(_parse(body, charset), "text/html", rules)


def read_xhtml(body: bytes, charset: str | None, rules: ContentRules) -> ParsedDocument:
    """Reads XHTML as the HTML that means the same, since an XML parser would need the DTD for `&nbsp;`."""
    return _from_tree(_parse(_XML_ONLY.sub(_as_html, decode_xml(body, charset))), "application/xhtml+xml", rules)


def _parse(markup: bytes | str, charset: str | None = None) -> turbohtml.Document:
    return turbohtml.parse(
        markup,
        encoding=charset,
        detect_encoding=True,
        positions=False,
        scripting=True,
        allow_declarative_shadow_roots=False,
    )


def _from_tree(tree: turbohtml.Document, media_type: str, rules: ContentRules) -> ParsedDocument:
    root = tree.root
    assert root is not None
    linked_data, titles = [], []
    for element in list(root.iter_elements(("title", *_NOT_TEXT))):
        tag = element.tag
        if tag == "title":
            titles.append(element)
        elif tag == "noscript":
            _parse_noscript(element)
            titles += element.iter_elements("title")
        elif not (
            (tag == "template" and element.attr("shadowrootmode") is not None) or (tag == "path" and len(element))
        ):
            is_data = tag == "script" and element.attr("type") == "application/ld+json"
            if is_data and not (rules.leave_out and element.closest(rules.leave_out)):
                linked_data.append(element.text)
            element.extract()
    selects = _mark(root, rules.content, vocabulary.CONTENT)
    _mark(root, rules.leave_out, vocabulary.LEFT_OUT)
    title = next((each.text for each in titles if each.namespace is _HTML and root in each.ancestors), "")
    language = root.attr("lang") or root.attr("xml:lang") or ""
    title = "" if title.strip().lower() in _EDITORS_TITLES else title
    return ParsedDocument(title, root.serialize_iter(_AS_XML), media_type, language, selects, linked_data)


def _parse_noscript(element: turbohtml.Element) -> None:
    """A browser leaves it unparsed, so that nothing in it can swallow the rest of the page."""
    source = element.text
    has_text = any(part.rpartition(">")[2].strip() for part in source.split("<"))
    if not has_text and "<meta" not in source.lower():  # A counter, or a copy of a lazy image.
        element.extract()
        return
    fragment = turbohtml.parse_fragment(source).remove(_NOT_FOR_READERS)
    text = " ".join(fragment.text.lower().split())
    is_script_notice = len(text) <= _LONGEST_SCRIPT_NOTICE and "javascript" in text
    element.clear()
    element.extend(fragment.select("meta") if is_script_notice else list(fragment.children))


def _mark(root: turbohtml.Element, selector: str, part: str) -> bool:
    if not selector:
        return False
    elements = [root] if root.matches(selector) else root.select(selector)
    for element in elements:
        element.attrs[vocabulary.MARK] = part
    return bool(elements)


def _as_html(match: re.Match[str]) -> str:
    if match["tag"]:
        return f"<{match['tag']}{match['attributes']}></{match['tag']}>"
    return escape(match["text"])
