"""The fastest pipeline that a user could assemble from other tools: `python -m benchmarks.support.peer CAPTURE INDEX`.

tcpflow writes each TCP stream to memory, httptools reads the exchanges, a hash skips unchanged pages, selectolax takes
their text, and tantivy indexes it with positions and stores it. Nothing is checked: every HTML answer counts.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import httptools
import tantivy
from isal import isal_zlib
from selectolax.lexbor import LexborHTMLParser
from xxhash import xxh3_64_intdigest

_CLIENT_FLOW = re.compile(r"(?P<client>[\d.]+)-(?P<server>[\d.]+\.00080)(?P<reuse>c\d+|)")
_SERVER_FLOW = r"\g<server>-\g<client>\g<reuse>"
_GZIP_WINDOW = 31
_PAGES_AHEAD = 16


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


def _pages(flows: Path) -> Iterator[tuple[str, _Message]]:
    for path in flows.iterdir():
        if name := _CLIENT_FLOW.fullmatch(path.name):
            requests = _Flow(path, httptools.HttpRequestParser).messages
            answers = _Flow(flows / name.expand(_SERVER_FLOW), httptools.HttpResponseParser).messages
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


def _documents(pages: Iterator[tuple[str, bytes]]) -> Iterator[tantivy.Document]:
    """selectolax parses without the GIL, so threads put a second core to work."""
    with ThreadPoolExecutor(2) as pool:
        parsing: deque[Future[tantivy.Document]] = deque()
        for url, html in pages:
            parsing.append(pool.submit(_document, url, html))
            if len(parsing) > _PAGES_AHEAD:
                yield parsing.popleft().result()
        yield from (future.result() for future in parsing)


def index(capture: Path, folder: Path) -> list[str]:
    """Returns the URLs of the pages indexed."""
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("url", stored=True, tokenizer_name="raw", index_option="basic")
    schema.add_text_field("title", stored=True)
    schema.add_text_field("body", stored=True)
    folder.mkdir()
    writer = tantivy.Index(schema.build(), str(folder)).writer()
    urls = []
    with tempfile.TemporaryDirectory(dir="/dev/shm") as flows:
        subprocess.run(tcpflow(flows, "-r", capture), check=True, capture_output=True)
        for document in _documents(_changed(_pages(Path(flows)))):
            urls.append(str(document.get_first("url")))
            writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()
    return urls


if __name__ == "__main__":
    print(json.dumps(index(Path(sys.argv[1]), Path(sys.argv[2]))))
