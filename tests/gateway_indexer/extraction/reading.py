"""Extraction of one body, for tests."""

from gateway_indexer.extraction.extract import extract, read_document
from gateway_indexer.extraction.links import LinkKeys
from gateway_indexer.extraction.model import NO_RULES
from repository.model import SpanKind

URL = "http://example.org/docs/page"


def read(body, content_type="text/html", rules=NO_RULES, **headers):
    headers = {"content-type": content_type} | {name.replace("_", "-"): value for name, value in headers.items()}
    body = body.encode() if isinstance(body, str) else body
    document = read_document(content_type.partition(";")[0], headers, body, rules)
    return extract(URL, document, headers, LinkKeys(None), rules)


def lines(*arguments, **keywords):
    """Of the body, without the title."""
    return read(*arguments, **keywords).text.decode().split("\n")[1:]


def title(*arguments, **keywords):
    return read(*arguments, **keywords).text.decode().partition("\n")[0]


def spans(content):
    rows = zip(*[iter(content.spans)] * 4, strict=True)
    return [(SpanKind(kind).name, content.text[start:end].decode()) for kind, start, end, _ in rows]
