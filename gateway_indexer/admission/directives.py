"""What a page tells search engines, in `X-Robots-Tag` or a robots meta tag."""

import re
from enum import Flag, auto

AGENT = "gateway-indexer"


class Directive(Flag):
    NOINDEX = auto()
    NOFOLLOW = auto()
    NOSNIPPET = auto()


NO_DIRECTIVES = Directive(0)

_WORDS = {
    "noindex": Directive.NOINDEX,
    "nofollow": Directive.NOFOLLOW,
    "none": Directive.NOINDEX | Directive.NOFOLLOW,
    "nosnippet": Directive.NOSNIPPET,
    "max-snippet:0": Directive.NOSNIPPET,
}
_COLON = re.compile(r" ?: ?")
_SEPARATOR = re.compile(r"[ ,;]+")


def parse_directives(value: str) -> Directive:
    """The directives meant for us.

    Another engine's name covers only the word after it: repeated headers arrive joined, so the next may be for all.
    """
    found = NO_DIRECTIVES
    if not value:
        return found
    for word in _SEPARATOR.split(_COLON.sub(":", " ".join(value.lower().split()))):
        found |= _WORDS.get(word.removeprefix(f"{AGENT}:").removeprefix("robots:").removeprefix("*:"), NO_DIRECTIVES)
    return found
