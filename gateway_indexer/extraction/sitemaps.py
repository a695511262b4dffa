"""Reads a sitemap or a sitemap index, in XML or as lines of text."""

import io
from array import array
from collections.abc import Iterator
from itertools import islice
from xml.etree import ElementTree

from gateway_indexer.admission import urls
from gateway_indexer.admission.hosts import Hosts, own_url
from gateway_indexer.exchanges.codings import decode_body
from gateway_indexer.extraction.jobs import Sitemap
from gateway_indexer.extraction.model import Declined
from repository.model import page_key

MAX_ENTRIES = 200_000
"""Four times what the protocol allows."""
_GZIP_MAGIC = b"\x1f\x8b"


def read_sitemap(url: str, folder: str, body: bytes, hosts: Hosts | None) -> Sitemap:
    """The entries that lie on the sitemap's own host, under `folder`."""
    if body.startswith(_GZIP_MAGIC):
        body = decode_body(body, "gzip")
    body = body.removeprefix(b"\xef\xbb\xbf").lstrip()
    host = urls.split(url)[1]
    keys, children = set(), []
    for is_child, location in islice(_xml_entries(body) if body.startswith(b"<") else _lines(body), MAX_ENTRIES):
        entry = own_url(hosts, host, urls.resolve(url, location)) if location else None
        if entry and urls.split(entry)[1] == host and urls.split(entry)[2].startswith(folder):
            keys.add(page_key(entry))
            if is_child:
                children.append(entry)
    return Sitemap(array("Q", sorted(keys)), children)


def _xml_entries(body: bytes) -> Iterator[tuple[bool, str]]:
    try:
        for _, element in ElementTree.iterparse(io.BytesIO(body)):
            name = element.tag.rpartition("}")[2]
            if name in ("url", "sitemap"):
                yield name == "sitemap", element.findtext("{*}loc", "").strip()
                element.clear()
    except (ElementTree.ParseError, ValueError, LookupError):
        raise Declined("unreadable_document") from None


def _lines(body: bytes) -> Iterator[tuple[bool, str]]:
    lines = (line.strip().decode(errors="replace") for line in io.BytesIO(body))
    return ((False, line) for line in lines if line.startswith(("http://", "https://")))
