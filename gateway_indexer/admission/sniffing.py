# cython: nonecheck=True, auto_pickle=False, binding=False
"""Which answers hold a document that we can read, also where the server does not say what it sends."""

import re

import cython

from gateway_indexer.traffic.http.fields import Fields
from gateway_indexer.traffic.http.model import Exchange
from repository.media_types import MEDIA_TYPES

READABLE_TYPES = frozenset(MEDIA_TYPES.values())
VAGUE_TYPES = frozenset(
    (
        None,
        *(f"application/{name}" for name in "octet-stream binary download force-download unknown zip".split()),
        *(f"application/x-{name}" for name in "download pdf zip-compressed".split()),
        "binary/octet-stream",
    )
)
OFFICE = MEDIA_TYPES["docx"]
"""What `sniff` calls any container that Office uses. Its reader finds out more."""
MAX_NAMELESS_BYTES = 4 << 20

_NEVER_SITEMAPS = READABLE_TYPES - {"text/plain"}
_ENDING = re.compile(r"\.([a-z0-9]{1,5})\Z")
_FILE_NAME = re.compile(r"""filename\*?\s*=\s*(?:"([^"]*)|([^;]*))""")
_DOCUMENT_ENDINGS = frozenset((*MEDIA_TYPES, "htm")) - {"txt"}
_UNTELLING_ENDINGS = frozenset(("", *"action ashx asp aspx bin cfm cgi dat do jsp php pl".split()))
_HTML = re.compile(
    rb"(\xef\xbb\xbf)?\s*+(<\?xml[^>]*+>\s*+)?(<!--.*?-->\s*+)*+<(!doctype\s+html|html|head|body|title|h1|div|p)[\s>]",
    re.IGNORECASE | re.DOTALL,
)


def may_be_document(url: str, media_type: str | None, headers: Fields) -> bool:
    """By the head of an answer. A download that has a vague type must have a document's name, or none and be small."""
    if media_type in READABLE_TYPES:
        return True
    if media_type not in VAGUE_TYPES:
        return False
    named = _FILE_NAME.search(headers.get("content-disposition").lower())
    name = (named[1] or named[2] or "").strip() if named else url.partition("?")[0].lower()
    ending = found[1] if (found := _ENDING.search(name)) else ""
    if ending in _DOCUMENT_ENDINGS:
        return True
    # A part of a file has the size of the whole after its range.
    size = (headers.get("content-range") or headers.get("content-length")).rpartition("/")[2][:20]
    is_large = size.isdecimal() and int(size) > MAX_NAMELESS_BYTES
    return ending in _UNTELLING_ENDINGS and not is_large and "zip" not in (media_type or "")


def may_be_sitemap(exchange: Exchange) -> bool:
    """A script that writes a sitemap often leaves the type at HTML."""
    if exchange.media_type == "text/html":
        return exchange.url.endswith(".xml") or _says_sitemap(exchange.url)
    return exchange.media_type not in _NEVER_SITEMAPS


def _says_sitemap(url: str) -> bool:
    """In any case of letters. `lower` would make a string at every visit."""
    word: cython.p_const_char = b"sitemap"
    matched: cython.int = 0
    character: cython.Py_UCS4
    for character in url:
        letter: cython.int = ord(character) | 0x20
        matched = matched + 1 if letter == word[matched] else letter == word[0]
        if not word[matched]:
            return True
    return False


def sniff(body: bytes) -> str | None:
    """The type that the first bytes show. Plain text shows nothing: it might be a key, a log or a program."""
    if body.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")):
        return OFFICE
    if _HTML.match(body, 0, 1024):
        return "text/html"
    return "application/pdf" if body[:1024].lstrip(b"\xef\xbb\xbf \t\r\n\0").startswith(b"%PDF-") else None
