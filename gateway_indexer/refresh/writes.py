"""Recognises a request that may have changed a site, and finds what it names. No rule here is for one application."""

import re
from collections.abc import Iterator
from html import unescape
from itertools import chain, islice

from gateway_indexer.admission import references, requests
from gateway_indexer.admission.observation import Observation
from gateway_indexer.config import urls
from gateway_indexer.traffic.http.codings import CodingError, decode_body
from gateway_indexer.traffic.http.model import Exchange

MAX_ANSWER_BYTES = 1 << 20
MAX_URLS = 300
MAX_NAMES = 32

_URL = re.compile(r"""(?:https?://|(?<=["'])/)[^\s"'<>\\]{1,2000}""")
_VARIABLE = re.compile(r"\w*\d\w*")


def is_write(observation: Observation, *, is_logged_in: bool) -> bool:
    """Lists of posts often delete by a link, whose answer sends the editor back."""
    exchange = observation.exchange
    if exchange.method == "GET":
        return is_logged_in and exchange.status in (302, 303, 307)
    return requests.is_successful_write(exchange)


def signature(observation: Observation) -> tuple[object, ...]:
    """What is the same each time that an editor's window calls the server on a timer."""
    exchange = observation.exchange
    sizes = exchange.body_size.bit_length() // 2, len(exchange.request_headers.get("content-length"))
    return exchange.method, _VARIABLE.sub("", observation.address.target[:200]), exchange.status, sizes


def urls_in_head(observation: Observation) -> list[str]:
    """The target, `Location` and `Referer`, each also without its query."""
    exchange = observation.exchange
    headers = exchange.response_headers.get("location"), exchange.request_headers.get("referer")
    found = filter(
        None, (observation.address.url, *(header and references.url_in(observation, header) for header in headers))
    )
    return list(dict.fromkeys(form for url in found for form in (url, url.partition("?")[0])))


def names_in(named_urls: list[str]) -> list[str]:
    """Wikis name a page in a field of the query, and other systems in a step of the path, such as /edit/fees."""
    pieces = (piece for url in named_urls for piece in re.split("[/?&]", urls.split(url)[2]))
    # A field may also hold a file's name, as in ?file=fees.html.
    forms = ((f"/?{piece}", f"/{piece.rpartition('=')[2]}") if "=" in piece else (f"/{piece}",) for piece in pieces)
    names = map(urls.page_name, chain.from_iterable(forms))
    return list(islice((name for name in dict.fromkeys(names) if len(name) > 1), MAX_NAMES))


def name_in_fragment(observation: Observation) -> list[str]:
    """A site may send the editor back to a list, and scroll it to the entry, as in /#fees."""
    fragment = observation.exchange.response_headers.get("location").partition("#")[2]
    return [urls.page_name(f"/{fragment}")] if len(fragment) > 1 else []


def urls_in_answer(observation: Observation) -> Iterator[str]:
    """In HTML, JSON or XML alike."""
    text = _text(observation.exchange).replace("\\/", "/")
    for reference in islice(dict.fromkeys(_URL.findall(text)), MAX_URLS):
        if url := references.url_in(observation, unescape(reference).encode().decode("latin-1")):
            yield url


def _text(exchange: Exchange) -> str:
    if exchange.body is None or len(exchange.body) > MAX_ANSWER_BYTES:
        return ""
    try:
        body = decode_body(exchange.body, exchange.response_headers.get("content-encoding"))
    except CodingError:
        return ""
    return body[:MAX_ANSWER_BYTES].decode(errors="replace")
