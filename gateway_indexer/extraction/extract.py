"""From a decoded body to the content of a page."""

import re
from array import array

from gateway_indexer.admission.directives import Directive, addressed_to_us, parse_directives, unavailable_after
from gateway_indexer.admission.sniffing import READABLE_TYPES, sniff
from gateway_indexer.config import urls
from gateway_indexer.extraction.flatten import Flattened
from gateway_indexer.extraction.language import language_of
from gateway_indexer.extraction.links import LinkKeys
from gateway_indexer.extraction.metadata import read_metadata
from gateway_indexer.extraction.model import NO_RULES, Content, ContentRules, Declined
from gateway_indexer.extraction.readers.document import ParsedDocument
from gateway_indexer.extraction.readers.html import read_html, read_xhtml
from gateway_indexer.extraction.readers.text import charset_of, read_plain
from gateway_indexer.extraction.vouching import followed_links
from gateway_indexer.traffic.http.model import Headers
from repository.model import MAX_SPANS, MAX_TEXT_BYTES, SpanKind, page_key

MAX_TITLE_CHARACTERS = 512
_LONGEST_DESCRIPTION = 1000
_LONGEST_FIRST_LINE = 120
_FIRST_LINE = re.compile(r"^.*\w.*", re.MULTILINE)
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_MARKUP_TYPES = ("text/html", "application/xhtml+xml")
_LIST_OF_PAGES = re.compile(rb"[^<]{0,64}+(<\?[^>]*+>\s*+)*+<(urlset|sitemapindex|rss|feed)[\s>]")
# A page that says this little, and then leads elsewhere this soon, is there only to redirect.
_STUB_BYTES, _STUB_SECONDS = 600, 15


def extract(
    url: str, document: ParsedDocument, headers: Headers, link_keys: LinkKeys, rules: ContentRules = NO_RULES
) -> Content:
    """Raises `Declined` for a page that must not or cannot be indexed. `url` is canonical."""
    title, markup = _line(document.title, MAX_TITLE_CHARACTERS), document.take_markup()
    flat = Flattened(title, markup, document.selects)
    metadata = read_metadata(flat.meta_tags.values(), document.linked_data)
    if not title and (title := _line(metadata.title or _title_in(flat, document), MAX_TITLE_CHARACTERS)):
        flat = Flattened(title, markup, document.selects)
    robots = ",".join(filter(None, (metadata.robots, headers.get("x-robots-tag"))))
    directives = parse_directives(f"{addressed_to_us(robots)},{metadata.own_robots}" if rules.index_hidden else robots)

    text = flat.text()
    base = (metadata.base and urls.resolve(url, metadata.base)) or url
    own_key = page_key(url)
    follow = Directive.NOFOLLOW not in directives
    spans, links = flat.spans_and_links(link_keys.keys(url, base, flat.hrefs), own_key, follow)
    body_start, is_stub = len(title) + 1, False
    if metadata.refresh_target and (target := link_keys.key(url, base, metadata.refresh_target)) != own_key:
        is_brief = len(text) - body_start <= _STUB_BYTES
        is_stub = metadata.refresh_seconds <= (_STUB_SECONDS if is_brief else 0)
        if target and follow:
            _add_link(target, len(text), spans, links)
    if reason := _reason_not_to_show(directives, rules, is_stub):
        raise Declined(reason, followed_links(spans, links))

    description = b"" if document.selects else _line(metadata.description, _LONGEST_DESCRIPTION)
    if (description or metadata.names) and not document.selects:
        text = _with_lines(text, [description, *(_line(name, _LONGEST_DESCRIPTION) for name in metadata.names)])
    if Directive.NOSNIPPET in directives:
        spans = array("I", (SpanKind.NOSNIPPET, body_start, len(text), 0)) + _without(SpanKind.NOSNIPPET, spans)
        description = b""
    if title:
        spans = array("I", (SpanKind.TITLE, 0, len(title), 0)) + spans
    if len(text) > MAX_TEXT_BYTES or len(spans) > 4 * MAX_SPANS:
        raise Declined("page_too_large")

    canonical = link_keys.key(url, base, metadata.canonical) if metadata.canonical else 0
    declared = document.language or metadata.language or headers.get("content-language", "")
    language, is_doubtful = language_of(declared, text)
    return Content(
        text,
        spans,
        links,
        language,
        0 if canonical == own_key else canonical,
        document.media_type,
        description.decode(),
        flat.fragments(len(text)),
        metadata.date,
        unavailable_after(robots),
        is_doubtful,
    )


def read_document(label: str, headers: Headers, body: bytes, rules: ContentRules = NO_RULES) -> ParsedDocument:
    """Servers mislabel documents, so their first bytes count for more. PDF and Office libraries load when needed."""
    charset = charset_of(headers.get("content-type", ""))
    if label in ("text/plain", *_MARKUP_TYPES):
        media_type = "application/pdf" if body.startswith(b"%PDF-") else label
    else:
        media_type = sniff(body) or label
    if media_type not in READABLE_TYPES or (media_type == "text/html" and _LIST_OF_PAGES.match(body)):
        raise Declined("unreadable_type")
    if media_type in _MARKUP_TYPES:
        return (read_html if media_type == "text/html" else read_xhtml)(body, charset, rules)
    if media_type == "text/plain":
        return read_plain(body, charset)
    if media_type == "application/pdf":
        from gateway_indexer.extraction.readers.pdf import read_pdf

        return read_pdf(body)
    from gateway_indexer.extraction.readers.office import read_office

    return read_office(body)


def _line(text: str, most_characters: int) -> bytes:
    text = text.lstrip()[:most_characters]
    return " ".join((text if text.isprintable() else _CONTROLS.sub(" ", text)).split()).encode(errors="replace")


def _title_in(flat: Flattened, document: ParsedDocument) -> str:
    """A page's first heading that a result may show. For other documents, the first line if it is short."""
    text = flat.text()
    if document.media_type not in _MARKUP_TYPES:
        line = _FIRST_LINE.search(text[:2048].decode(errors="ignore"))
        return line[0].lstrip("# ") if line and len(line[0]) <= _LONGEST_FIRST_LINE else ""
    spans = flat.spans_and_links(b"", 0, False)[0]
    heading, unshown_end = (0, 0), 0
    for kind, start, end in zip(spans[::4], spans[1::4], spans[2::4], strict=True):
        if start >= heading[1] > 0:
            break
        if kind != SpanKind.HEADING:
            heading, unshown_end = (0, 0), max(unshown_end, end)
        elif start >= unshown_end:
            heading = start, end
    return text[heading[0] : heading[1]].decode()


def _reason_not_to_show(directives: Directive, rules: ContentRules, is_stub: bool) -> str:
    if Directive.NOINDEX in directives:
        return "noindex"
    return "follow_only" if rules.follow_only else "redirect_page" if is_stub else ""


def _with_lines(text: bytes, lines: list[bytes]) -> bytes:
    """Adds those that the text does not have yet."""
    new = [line for line in dict.fromkeys(lines) if line.rstrip(b".") not in text]
    return b"\n".join([text.removesuffix(b"\n"), *new]) if new else text


def _add_link(key: int, at: int, spans: "array[int]", links: "array[int]") -> None:
    if key not in links:
        links.append(key)
    spans.extend((SpanKind.ANCHOR, at, at, links.index(key)))


def _without(kind: SpanKind, spans: "array[int]") -> "array[int]":
    return array("I", (number for at in range(0, len(spans), 4) if spans[at] != kind for number in spans[at : at + 4]))
