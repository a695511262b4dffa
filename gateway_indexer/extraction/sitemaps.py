"""Reads a sitemap or a sitemap index, in XML or as lines of text. An RSS or Atom feed serves as a sitemap too.

An XML parser stops at the first bare `&` or stray warning, and such files are common. So tags are only scanned for.
"""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import unescape
from itertools import islice
from typing import NamedTuple

from gateway_indexer.config import urls
from gateway_indexer.config.hosts import Hosts, own_url
from gateway_indexer.extraction.jobs import Sitemap
from gateway_indexer.extraction.model import Declined
from gateway_indexer.extraction.readers.text import decode_xml
from gateway_indexer.traffic.http.codings import GZIP_MAGIC, decode_body
from gateway_indexer.traffic.http.dates import parse_written_date
from repository.model import MAX_URL_BYTES, page_key

MAX_ENTRIES = 200_000
"""Four times what the protocol allows."""
_ROOTS = frozenset(("urlset", "sitemapindex", "rss", "feed", "RDF"))
_ENTRIES = frozenset(("url", "sitemap", "item", "entry"))
_DATES = ("lastmod", "updated", "pubDate", "published", "date")
_FIELDS = frozenset(("loc", "link", "guid", *_DATES))
_TAG = re.compile(
    r"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)|<(/?)([\w.-]++:)?([\w.-]++)([^<>]*+)>([^<]*+)", re.DOTALL
)
_CDATA = re.compile(r"\s*+<!\[CDATA\[([^<]*?)\]\]>")
_ATTRIBUTE = re.compile(r"""\s([\w:]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")
_ESCAPE = re.compile(r"&(amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_LINE = re.compile(r"(?<![^\r\n])[ \t]*+(https?://[^\r\n]++)")


class _SitemapEntry(NamedTuple):
    is_child: bool
    url: str | None
    date: str


@dataclass(slots=True)
class _OpenEntry:
    name: str
    prefix: str | None
    base: str
    fields: dict[str, str] = field(default_factory=dict)

    def finish(self) -> _SitemapEntry:
        fields = self.fields
        location = fields.get("loc") if self.name in ("url", "sitemap") else fields.get("link") or fields.get("guid")
        date = next(filter(None, map(fields.get, _DATES)), "")
        return _SitemapEntry(self.name == "sitemap", urls.resolve(self.base, location) if location else None, date)


def read_sitemap(url: str, folder: str, body: bytes, hosts: Hosts | None, *, wants_pages: bool = False) -> Sitemap:
    """The entries that lie on the sitemap's own host, under `folder`."""
    text = decode_xml(decode_body(body, "gzip") if body.startswith(GZIP_MAGIC) else body)
    host = urls.split(url)[1]
    dates, children, pages = {}, [], {}
    entries = _xml_entries(url, text) if _TAG.search(text) else _lines(url, text)
    for is_child, location, date in islice(entries, MAX_ENTRIES):
        entry = own_url(hosts, host, location)
        if entry and urls.split(entry)[1] == host and urls.split(entry)[2].startswith(folder):
            time = dates[page_key(entry)] = parse_written_date(date) if date else 0
            if is_child:
                children.append(entry)
            elif wants_pages and len(entry) <= MAX_URL_BYTES:
                pages[entry] = time
    keys = sorted(dates)
    return Sitemap(array("Q", keys), children, pages, array("q", map(dates.__getitem__, keys)))


def _xml_entries(base: str, text: str) -> Iterator[_SitemapEntry]:
    """Raises `Declined` for a file that lists nothing and is not whole either, such as an error page."""
    root, is_whole, count = "", False, 0
    entry: _OpenEntry | None = None
    is_in_source = False
    for tag in _TAG.finditer(text):
        closes, prefix, name, attributes, content = tag.groups()
        if name in _ROOTS or name == "channel":
            root, is_whole = root or name, bool(closes or attributes.endswith("/"))
            base = _base(base, attributes)
        elif name in _ENTRIES and root and (entry is None or (name, prefix) == (entry.name, entry.prefix)):
            if entry:  # Also one whose end tag is missing.
                count += 1
                yield entry.finish()
            is_open = not (closes or attributes.endswith("/"))
            entry, is_in_source = _OpenEntry(name, prefix, _base(base, attributes)) if is_open else None, False
        elif name == "source" and not attributes.endswith("/"):  # In Atom, the feed that an entry was copied from.
            is_in_source = not closes
        elif entry and name in _FIELDS and not (closes or is_in_source) and (prefix == entry.prefix or name != "loc"):
            if not content.strip() and (cdata := _CDATA.match(text, tag.end())):
                value = cdata[1]
            else:  # Half an address is another address.
                value = _unescape(content) if text.startswith("</", tag.end()) else ""
            if value := _field(entry, name, attributes, value.strip()):
                entry.fields.setdefault(name, value)
    if entry:
        yield entry.finish()
    if not (count or is_whole):
        raise Declined("unreadable_document")


def _field(entry: _OpenEntry, name: str, markup: str, content: str) -> str | None:
    if name not in ("link", "guid"):
        return content
    attributes = _attributes(markup)
    if name == "guid":
        is_address = attributes.get("isPermaLink", "").lower() != "false" and content.startswith(("http:", "https:"))
        return content if is_address else None
    if attributes.get("rel", "alternate") != "alternate" or not (location := attributes.get("href", content).strip()):
        return None
    return urls.resolve(_base(entry.base, markup), location)


def _base(outer: str, markup: str) -> str:
    return ("xml:base" in markup and urls.resolve(outer, _attributes(markup).get("xml:base", ""))) or outer


def _attributes(markup: str) -> dict[str, str]:
    return {name: _unescape(double or single) for name, double, single in _ATTRIBUTE.findall(markup)}


def _unescape(text: str) -> str:
    """Only XML's own escapes, so that `&copy=1` stays as it is."""
    return _ESCAPE.sub(lambda escape: unescape(escape[0]), text) if "&" in text else text


def _lines(base: str, text: str) -> Iterator[_SitemapEntry]:
    return (_SitemapEntry(False, urls.resolve(base, line[1].strip()), "") for line in _LINE.finditer(text))
