"""The parts of a URL that searches see."""

import re
from urllib.parse import unquote

_PAGE_EXTENSION = re.compile(r"\.(?:[sx]?html?|php|aspx?|jsp)(?=\?|$)")


def site_of(url: str) -> str:
    """The host of a canonical URL, and its port if it has one."""
    return url.split("/", 3)[2]


def readable_path(path: str) -> str:
    """A path and query as words: percent-decoded, and without an ending that would put "html" in every page."""
    return unquote(_PAGE_EXTENSION.sub("", path))
