# cython: language_level=3
"""From the targets of a page's links to the keys of the pages that they name."""

from html import unescape

import cython

from gateway_indexer.admission import urls
from gateway_indexer.admission.hosts import Hosts, own_url
from repository.model import MAX_URL_BYTES, page_key

MAX_CACHED_BYTES = 16 << 20
_ENTRY_BYTES = 160


class LinkKeys:
    """Resolving links costs as much as parsing a page, and a site's pages share most of them, so it is cached."""

    def __init__(self, hosts: Hosts | None) -> None:
        self.hosts = hosts
        self._known: dict[tuple[str, bytes], dict[bytes, int]] = {}
        self._cached_bytes = 0

    def key(self, page: str, base: str, reference: str) -> int:
        """The key of the page that a reference on `page` names, or 0 if that is not one of ours."""
        return self._key(urls.split(page)[1], base, reference)

    def keys(self, page: str, base: str, hrefs: dict[bytes, int]) -> list[int]:
        """The same for each XML-escaped href. `base` is a canonical URL."""
        if self._cached_bytes > MAX_CACHED_BYTES:
            self._known.clear()
            self._cached_bytes = 0
        authority = urls.split(page)[1]
        # A link is cached under the least of the base that it depends on, so pages in other folders share the answer.
        starts: list[bytes] = [base.encode(), *_folders(base.encode())]
        caches: list[dict[bytes, int]] = [self._known.setdefault((authority, start), {}) for start in starts]
        self._cached_bytes += sum(len(starts[at]) + 2 * _ENTRY_BYTES for at in range(len(starts)) if not caches[at])
        root: cython.Py_ssize_t = len(starts) - 1
        keys: list[int] = []
        href: bytes
        for href in hrefs:
            level: cython.Py_ssize_t = 0
            steps: cython.Py_ssize_t = _steps_up(href)
            if href.startswith((b"/", b"http://", b"https://")):
                level = root
            elif steps >= 0:
                level = min(1 + steps, root)
                href = href[3 * steps :]
            key = caches[level].get(href)
            if key is None:
                key = caches[level][href] = self._key(authority, starts[level].decode(), unescape(href.decode()))
                self._cached_bytes += len(href) + _ENTRY_BYTES
            keys.append(key)
        return keys

    def _key(self, authority: str, base: str, reference: str) -> int:
        url = own_url(self.hosts, authority, urls.resolve(base, reference))
        return page_key(url) if url and len(url) <= MAX_URL_BYTES else 0


@cython.cfunc
def _steps_up(href: bytes) -> cython.Py_ssize_t:
    """How many times `../` comes before a plain relative path, or -1 if the link is of another form."""
    steps: cython.Py_ssize_t = 0
    while href.startswith(b"../", 3 * steps):
        steps += 1
    return steps if href[3 * steps : 3 * steps + 1].isalnum() and b":" not in href else -1


def _folders(url: bytes) -> list[bytes]:
    """The folder of a URL and those above it, up to the site's root."""
    path: bytes = url.partition(b"?")[0]
    root = path.index(b"/", len("https://"))
    folders = []
    end = len(path)
    while end > root:
        end = path.rindex(b"/", 0, end)
        folders.append(path[: end + 1])
    return folders
