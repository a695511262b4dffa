"""Plain text, and the decoding that other readers share."""

import codecs
import re
from functools import lru_cache

from turbohtml.detect import detect

from gateway_indexer.extraction.model import Declined
from gateway_indexer.extraction.readers.document import ParsedDocument, escape

_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]{1,40})""", re.IGNORECASE | re.ASCII)
_XML_ENCODING = re.compile(rb"""\s*<\?xml[^>]{0,200}?encoding\s*=\s*["']([\w.:-]{1,40})""")


def read_plain(body: bytes, charset: str | None) -> ParsedDocument:
    text = decode(body, charset)
    if "\0" in text:  # Servers call any file that they do not know plain text.
        raise Declined("unreadable_document")
    return ParsedDocument("", ["<pre>", escape(text), "</pre>"], "text/plain")


@lru_cache(64)
def charset_of(content_type: str) -> str | None:
    """The charset that a `Content-Type` names, unless a browser would ignore it."""
    named = _CHARSET.search(content_type)
    return _known(named[1]) if named else None


def decode(body: bytes, charset: str | None) -> str:
    guess = detect(body[:3] if charset else body)
    codec = f"whatwg-{charset}" if charset and not guess.bom else guess.codec
    return body.decode(codec or "utf-8", "replace").removeprefix("\ufeff")


def decode_xml(body: bytes, charset: str | None = None) -> str:
    declaration = _XML_ENCODING.match(body)
    return decode(body, charset or (_known(declaration[1].decode()) if declaration else None) or "utf-8")


@lru_cache(64)
def _known(label: str) -> str | None:
    try:
        codecs.lookup(f"whatwg-{label}")
    except LookupError:
        return None
    return label
