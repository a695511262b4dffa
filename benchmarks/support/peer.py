"""The fastest pipeline that a user could assemble from other tools: `python -m benchmarks.support.peer CAPTURE INDEX`.

tcpflow writes each TCP stream to memory, httptools reads the exchanges, a hash skips unchanged pages, selectolax takes
their text, and tantivy indexes it with positions and stores it. All of them work at once. There is no admission.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import httptools
import tantivy
from isal import isal_zlib
from selectolax.lexbor import LexborHTMLParser
from xxhash import xxh3_64_intdigest

_CLOSED = re.compile(r"close\t(?P<path>.*/(?P<source>[\d.]+)-(?P<destination>[\d.]+)(?P<reuse>c\d+|))$")
_SERVER_PORT = ".00080"
_GZIP_WINDOW = 31


@dataclass(slots=True)
class _Message:
    target: bytes = b""
    headers: dict[bytes, bytes] = field(default_factory=dict)
    body: list[bytes] = field(default_factory=list)
    status: int = 0


class _Flow:
    """The messages in one direction of a connection. The methods are httptools' callbacks."""

    def __init__(self, path: Path, parser: type[httptools.HttpRequestParser | httptools.HttpResponseParser]) -> None:
        self.messages: list[_Message] = []
        self._message = _Message()
        self._parser = parser(self)
        self._parser.feed_data(path.read_bytes())
        del self._parser

    def on_url(self, url: bytes) -> None:
        self._message.target = url

    def on_status(self, reason: bytes) -> None:
        assert isinstance(self._parser, httptools.HttpResponseParser)
        self._message.status = self._parser.get_status_code()

    def on_header(self, name: bytes, value: bytes) -> None:
        self._message.headers[name.lower()] = value

    def on_body(self, body: bytes) -> None:
        self._message.body.append(body)

    def on_message_complete(self) -> None:
        self.messages.append(self._message)
        self._message = _Message()


def tcpflow(folder: Path | str, *source: Path | str) -> list[str]:
    """The command that writes each stream of a capture (-r) or an interface (-i) to a file, and does nothing else."""
    return ["tcpflow", "-S", "enable_report=NO", "-o", str(folder), *map(str, source)]


def _connections(capture: Path) -> Iterator[tuple[Path, Path]]:
    """The client's and the server's stream of each connection, as soon as tcpflow has closed both."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as flows:
        command = tcpflow(flows, "-S", "tcp_alert_fd=1", "-r", capture)
        waiting: dict[frozenset[str], Path] = {}
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            assert process.stdout
            for closed in filter(None, map(_CLOSED.match, process.stdout)):
                path, connection = Path(closed["path"]), frozenset(closed.group("source", "destination", "reuse"))
                if other := waiting.pop(connection, None):
                    yield (other, path) if closed["source"].endswith(_SERVER_PORT) else (path, other)
                    path.unlink()
                    other.unlink()
                else:
                    waiting[connection] = path


def _pages(capture: Path) -> Iterator[tuple[str, _Message]]:
    for from_client, from_server in _connections(capture):
        requests = _Flow(from_client, httptools.HttpRequestParser).messages
        answers = _Flow(from_server, httptools.HttpResponseParser).messages
        for request, answer in zip(requests, answers, strict=False):
            if answer.status == 200 and answer.headers.get(b"content-type", b"").startswith(b"text/html"):
                yield f"http://{request.headers[b'host'].decode()}{request.target.decode()}", answer


def _changed(pages: Iterator[tuple[str, _Message]]) -> Iterator[tuple[str, bytes]]:
    """Hashes each body as sent and, where that is new, as decoded."""
    seen: set[tuple[str, int]] = set()
    for url, answer in pages:
        body = b"".join(answer.body)
        if (key := (url, xxh3_64_intdigest(body))) in seen:
            continue
        seen.add(key)
        if answer.headers.get(b"content-encoding") == b"gzip":
            body = isal_zlib.decompress(body, _GZIP_WINDOW)
            if (key := (url, xxh3_64_intdigest(body))) in seen:
                continue
            seen.add(key)
        yield url, body


def _document(url: str, html: bytes) -> tantivy.Document:
    tree = LexborHTMLParser(html)
    tree.strip_tags(["script", "style"], recursive=True)
    title = tree.head.css_first("title") if tree.head else None
    text = tree.body.text(separator=" ") if tree.body else ""
    return tantivy.Document(url=url, title=title.text() if title else "", body=text)


def index(capture: Path, folder: Path) -> list[str]:
    """Returns the URLs of the pages indexed."""
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("url", stored=True, tokenizer_name="raw", index_option="basic")
    schema.add_text_field("title", stored=True)
    schema.add_text_field("body", stored=True)
    folder.mkdir()
    writer = tantivy.Index(schema.build(), str(folder)).writer()
    urls = []
    # tcpflow and tantivy's threads keep a second core busy; parsing in threads as well measured no faster on two.
    for url, html in _changed(_pages(capture)):
        urls.append(url)
        writer.add_document(_document(url, html))
    writer.commit()
    writer.wait_merging_threads()
    return urls


if __name__ == "__main__":
    print(json.dumps(index(Path(sys.argv[1]), Path(sys.argv[2]))))
