# cython: infer_types=True
# mypy: no-warn-return-any
"""From the targets of a page's links to the keys of the pages that they name."""

from __future__ import annotations

import re
from array import array
from html import escape, unescape

import cython

from gateway_indexer.config import urls
from gateway_indexer.config.hosts import Hosts, own_url
from repository.model import MAX_URL_BYTES, page_key

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.codec.interner import Interner
    from repository.codec.memory import to_bytes
    from repository.native import Bytes, Longs, Py_ISALNUM, Py_ISALPHA, Size, memchr, memcmp, u8

MAX_CACHED_BYTES = 4 << 20
_ENTRY_BYTES, _ORIGIN_BYTES = 80, 400
_CANONICAL_ORIGIN = re.compile(r"https?://([a-z0-9-]++\.)++[a-z]++/")


class LinkKeys:
    """Resolving links costs as much as parsing a page, and a site's pages share most of them, so it is cached.

    A link that is in the cache, as the template's are, makes no Python object.
    """

    def __init__(self, hosts: Hosts | None) -> None:
        self.hosts, self._name = hosts, BitWriter()
        self.forget()

    def forget(self) -> None:
        self._names, self._keys = Interner(), BitWriter()
        self._origins: dict[tuple[str, str], str] = {}

    def key(self, page: str, base: str, reference: str) -> int:
        """The key of the page that a reference on `page` names, or 0 if that is not one of ours."""
        return self._key(urls.split(page)[1], urls.resolve(base, reference))

    def keys(self, page: str, base: str, hrefs: bytes) -> array[int]:
        """The same for XML-escaped hrefs, each of which ends in a quotation mark. `base` is a canonical URL."""
        names = self._names.strings
        size: Size = names.joined.size + names.count * _ENTRY_BYTES + len(self._origins) * _ORIGIN_BYTES
        if size > MAX_CACHED_BYTES or self._keys.size != 8 * names.count:  # They differ if resolving has raised.
            self.forget()
        authority = urls.split(page)[1]
        scope: bytes = f"{authority} ".encode()
        place = _Base(escape(base, quote=False).encode())
        text, keys = cython.cast(Bytes, hrefs), BitWriter()
        self._name.clear()
        self._name.raw(cython.cast(Bytes, scope), len(scope))
        start: Size = 0
        last: Size = 0
        number: Size = 0
        while quote := cython.cast(Bytes, memchr(text + start, ord('"'), len(hrefs) - start)):
            end: Size = quote - text
            if start == end and base == page:  # Only a fragment, which leads to no other page.
                keys.long(0)
                last = start = end + 1
                continue
            # A table of contents has runs of links that differ only in their fragments.
            if start - last != end + 1 - start or memcmp(text + last, text + start, end - start):
                self._name.size = len(scope)
                place.name_link(text + start, end - start, self._name)
                number = self._names.intern(self._name.data, self._name.size)
            if 8 * number == self._keys.size:
                name = to_bytes(self._name.data + len(scope), self._name.size - len(scope)).decode()
                self._keys.long(self._look_up(authority, base, hrefs[start:end], name))
            keys.long(cython.cast(Longs, self._keys.data)[number])
            last, start = start, end + 1
        return array("Q", keys.take())

    def _look_up(self, authority: str, base: str, href: bytes, name: str) -> int:
        """Most links are to other sites, or canonical as they stand. Neither needs the URL parser."""
        if "\0" not in name and (origin := _CANONICAL_ORIGIN.match(name)):
            own = self._origins.get((authority, origin[0]))
            if own is None:
                own = self._origins[authority, origin[0]] = own_url(self.hosts, authority, origin[0]) or ""
            if not own:
                return 0
            if urls.is_plain(name) and len(url := own + name[origin.end() :]) <= MAX_URL_BYTES:
                return self._key_of(url)
        return self._key(authority, urls.resolve(base, unescape(href.decode())) if href else base)

    def _key(self, authority: str, url: str | None) -> int:
        url = own_url(self.hosts, authority, url)
        return self._key_of(url) if url and len(url) <= MAX_URL_BYTES else 0

    def _key_of(self, url: str) -> int:
        return page_key(url)


class LinkUrls(LinkKeys):
    """Also notes the URL behind each key."""

    def __init__(self, hosts: Hosts | None) -> None:
        super().__init__(hosts)
        self._urls: dict[int, str] = {}

    def of(self, keys: array[int]) -> list[str]:
        return [self._urls[key] for key in keys]

    def _key_of(self, url: str) -> int:
        key = page_key(url)
        self._urls[key] = url
        return key


class _Base:
    """The URL that a page's links are relative to, XML-escaped as they are."""

    def __init__(self, url: bytes) -> None:
        self._url = url
        path: bytes = url.partition(b"?")[0]
        self._root: Size = path.index(b"/", len("https://")) + 1
        self._folder: Size = path.rindex(b"/") + 1

    def name_link(self, href: Bytes, size: Size, name: BitWriter) -> None:
        """Links with the same name lead to the same place. Most get the same name on every page that has them."""
        url = cython.cast(Bytes, self._url)
        folder = self._root if href[0] == ord("/") else self._folder
        at: Size = 1 if href[0] == ord("/") else 2 if _starts_with(href, size, b"./") else 0
        while href[0] != ord("/") and _starts_with(href + at, size - at, b"../"):
            at += 3
            folder -= folder > self._root
            while url[folder - 1] != ord("/"):
                folder -= 1
        if _is_absolute(href, size):
            pass
        elif Py_ISALNUM(href[at]) and (at or _first_delimiter(href) not in b":&"):  # Not a scheme, even with a tab.
            name.raw(url, folder)
        else:
            name.raw(url, self._root if href[0] == ord("/") else len(self._url))
            name.raw(b"\0", 1)
            at = 0
        name.raw(href + at, size - at)


def _is_absolute(href: Bytes, size: Size) -> bool:
    """Whether it has a scheme, and is no `http:page`, which is relative."""
    if href[0] | 0x20 == ord("h"):
        return _starts_with(href, size, b"http://") or _starts_with(href, size, b"https://")
    return Py_ISALPHA(href[0]) and _first_delimiter(href) == ord(":")


def _first_delimiter(href: Bytes) -> u8:
    """The first byte that no scheme has."""
    while Py_ISALNUM(href[0]) or href[0] in b"+-.":
        href += 1
    return href[0]


def _starts_with(text: Bytes, size: Size, prefix: bytes) -> bool:
    return size >= len(prefix) and not memcmp(text, cython.cast(Bytes, prefix), len(prefix))
