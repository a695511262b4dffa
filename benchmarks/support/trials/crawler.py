"""The two crawlers. Each has this product's extraction and index on its own host, beyond the uplink."""

import gzip
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPConnection, RemoteDisconnected
from ipaddress import ip_address
from pathlib import Path

from benchmarks.support.trials.script import HOME
from benchmarks.support.trials.site import HOST, SITEMAP, url_of
from gateway_indexer.config.load import load_config
from gateway_indexer.config.scope import Scope
from gateway_indexer.delivery.target import Target
from gateway_indexer.extraction.workers import Workers
from gateway_indexer.pipeline.gateway import open_gateway
from gateway_indexer.traffic.http.fields import Fields
from gateway_indexer.traffic.http.model import Exchange
from rigs.network import CLIENT, SERVER

IndexPages = Callable[[Mapping[str, bytes | None]], None]
"""Takes the bodies of pages, or None for those that are gone, and returns once they are searchable."""

# --mirror asks with If-Modified-Since. wget gives that up if it writes a WARC file, so pages come from the mirror.
_WGET = (
    *("wget", "--no-config", "--no-proxy", "--mirror", "--compression=gzip", "--follow-tags=a", "--no-verbose"),
    *("--execute=robots=off", "--no-host-directories", f"--header=Host: {HOST}", "--input-file=known.txt"),
)
_SAVED = re.compile(r' -> "(.+\.html)" \[\d+\]$', re.MULTILINE)
_GONE = re.compile(r"/([^/\n]+\.html):\n.* ERROR 404")
_ERROR_STATUS_FROM_SERVER = 8
_LOG_BYTES_AT_ONCE = 1 << 16
_ENTRY = re.compile(r"([^/]+)</loc><lastmod>([^<]+)")
_CONFIGURATION = f"""
[gateway]
network = "crawler"

[[site]]
host = "{HOST}"
servers = ["{SERVER}"]
index_unlisted = true
"""


class WgetCrawler:
    """Asks for every page in each pass, conditionally, with gzip, on one connection and with no pause."""

    def __init__(self, folder: Path, index: IndexPages) -> None:
        self._mirror, self._index = folder / "mirror", index
        self._mirror.mkdir()
        self._known, self._gone = {HOME}, set[str]()

    def crawl(self) -> None:
        """wget follows no links from a 304, so it starts from every page that it knows. It asks for each once."""
        (self._mirror / "known.txt").write_text("".join(f"http://{SERVER}/{page}\n" for page in sorted(self._known)))
        command = (*_WGET, f"--reject-regex=/({'|'.join(self._gone)})") if self._gone else _WGET
        environment = os.environ | {"LC_ALL": "C"}
        with subprocess.Popen(command, cwd=self._mirror, stderr=subprocess.PIPE, env=environment) as wget:
            assert wget.stderr
            log = ""
            while more := os.read(wget.stderr.fileno(), _LOG_BYTES_AT_ONCE):
                log += more.decode()
                end = log.rfind("\n", 0, log.rfind(":\n") if log.rpartition("\n")[0].endswith(":") else None) + 1
                lines, log = log[:end], log[end:]  # An error takes two lines.
                saved, gone = _SAVED.findall(lines), _GONE.findall(lines)
                self._index({page: (self._mirror / page).read_bytes() for page in saved} | dict.fromkeys(gone))
                self._gone.update(gone)
                self._known = self._known.union(saved).difference(gone)
        if wget.returncode not in (0, _ERROR_STATUS_FROM_SERVER):
            raise RuntimeError(f"wget ended with status {wget.returncode}")


class SitemapCrawler:
    """Asks only for the sitemap, conditionally, and for the pages that it dates anew. It drops those that leave it.

    It sends as few headers as it can, takes gzip, and keeps its connection for as long as the server does.
    """

    def __init__(self, folder: Path, index: IndexPages) -> None:
        self._index, self._connection = index, HTTPConnection(SERVER, timeout=60)
        self._condition: dict[str, str] = {}
        self._dates: dict[str, str] = {}

    def crawl(self) -> None:
        sitemap, etag = self._get(SITEMAP, self._condition)
        if sitemap is None:
            return
        before, self._dates = self._dates, dict(_ENTRY.findall(sitemap.decode()))
        self._condition = {"If-None-Match": etag}
        changed = (page for page, date in self._dates.items() if before.get(page) != date)
        self._index({page: self._get(page, {})[0] for page in changed} | dict.fromkeys(before.keys() - self._dates))

    def _get(self, page: str, condition: dict[str, str]) -> tuple[bytes | None, str]:
        """The body, if the status is 200, and its tag."""
        try:
            self._connection.request("GET", f"/{page}", headers={"Host": HOST, "Accept-Encoding": "gzip", **condition})
            body = (answer := self._connection.getresponse()).read()
        except (RemoteDisconnected, BrokenPipeError, ConnectionResetError):  # nginx has closed an idle connection.
            self._connection.close()
            return self._get(page, condition)
        return (gzip.decompress(body), answer.headers["ETag"]) if answer.status == 200 else (None, "")


@contextmanager
def indexing_locally(folder: Path, index: Path, wanted: set[str]) -> Iterator[IndexPages]:
    """Indexes only the `wanted` pages, which spares the first pass most of its work. Use it from one thread."""
    (folder / "crawler.toml").write_text(_CONFIGURATION)
    scope = Scope(load_config(folder / "crawler.toml"))
    with open_gateway(Target(index), scope, Workers(1), live=False) as (_, pipeline, courier):

        def index_pages(bodies: Mapping[str, bytes | None]) -> None:
            """Flushing leaves nothing to the gateway's timers, which would only delay a crawler."""
            if exchanges := [_exchange(page, body) for page, body in bodies.items() if page in wanted]:
                pipeline.feed(exchanges, time.time_ns() // 1000)
                pipeline.flush()
                courier.drain(timeout=60)

        courier.greet()
        yield index_pages


def _exchange(page: str, body: bytes | None) -> Exchange:
    ends, status = (ip_address(CLIENT).packed, ip_address(SERVER).packed), 404 if body is None else 200
    asked = Fields([("host", HOST), ("user-agent", "Wget")])
    answered = Fields([("content-type", "text/html; charset=utf-8")])
    exchange = Exchange(time.time_ns() // 1000, *ends, "GET", url_of(page), asked, status, answered, "text/html")
    exchange.body = body
    return exchange
