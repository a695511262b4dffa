"""Targets for the text that strangers write: pages and queries."""

from array import array
from collections.abc import Iterator
from contextlib import suppress

from gateway_indexer.extraction.flatten import Flattened
from gateway_indexer.extraction.readers.html import read_html
from repository.search.model import QueryError
from repository.search.parse.parser import parse

_PAGE = """<!doctype html><html lang=en><title>Pond</title><base href=/a/><meta name=robots content=nofollow>
<nav class="menu main"><a href="/?a=1&amp;b=2#top" rel="ugc&#10;nofollow">Home</a><a href=b>B</a></nav><!-- note -->
<main><h1>Wa&shy;ter&nbsp;lilies &lt;睡蓮&gt;</h1><pre>a\n  b</pre><p hidden id=a>unseen
<img alt="a &quot;b"><span>km</span><span>X</span><sup>2</sup><h2><a name=b></a>B</h2>
<time datetime=2024-02-03>c</time><p data-nosnippet>été<br>
<svg><![CDATA[x]]></svg><table><td role=navigation>cell</table><iframe src=c></iframe><?target data?></main>"""


def pages() -> Iterator[bytes]:
    yield _PAGE.encode()
    yield read_html(_PAGE.encode(), "utf-8").take_markup()


def queries() -> Iterator[bytes]:
    yield b'"water lilies" OR pond* -(frog toad) title:koi'
    yield "site:a.test/b lang:fr after:2024-02 type:pdf «l'été» 睡蓮 https://a.test/c?d".encode()


def read_page(data: bytes) -> bytes:
    """The walk must stay within its buffers on any bytes, and give valid text and spans for the parser's markup."""
    _flatten(data)
    text = _flatten(read_html(data, None).take_markup())
    text.decode()
    return text


def _flatten(markup: bytes) -> bytes:
    flat = Flattened(b"", markup)
    text = flat.text()
    spans, links = flat.spans_and_links(array("Q", [at % 4 for at in range(flat.hrefs.count(b'"'))]), 3, True)
    assert len(text) <= len(markup) + 1
    assert all(start <= end <= len(text) for start, end in zip(spans[1::4], spans[2::4], strict=True))
    assert all(link < max(len(links), 1) for link in spans[3::4])
    return text


def read_query(data: bytes) -> object:
    with suppress(QueryError):
        return parse(data.decode(errors="replace"))
    return None
