"""The headers that a site's own proxies add to every request, learned from what they add to the gateway's own."""

import secrets

from gateway_indexer.admission.observation import Observation
from gateway_indexer.config.headers import OTHER_ANSWER_HEADERS, carries_identity
from gateway_indexer.traffic.http.fields import Fields
from gateway_indexer.traffic.http.model import Headers

MARK = "gateway-indexer-request"
"""The header by which the gateway knows its own request on the captured leg."""
MAX_MARKS = 10_000
MAX_HEADERS_A_SITE = 64
_ANY_VALUE = 0
_NOBODY = frozenset(("0", "false", "no", "none", "anon", "anonymous", "guest", "nobody"))
"""A proxy that says this of a stranger may say something else of a member, whatever it calls the header."""


class ProxyHeaders:
    """Anyone can send our `User-Agent`, so only a request with a random mark teaches, and only once."""

    def __init__(self) -> None:
        self._marks: dict[str, str] = {}
        """The site for which each was made, oldest first."""
        self._added: dict[str, dict[str, int]] = {}
        """By site and name: a hash of the one value with which the header is harmless, or `_ANY_VALUE`."""

    def new_mark(self, site: str) -> Headers:
        """For one anonymous request to the site that has this `host`."""
        if len(self._marks) >= MAX_MARKS:
            del self._marks[next(iter(self._marks))]
        self._marks[mark := secrets.token_hex(16)] = site
        return {MARK: mark}

    def knows(self, site: str) -> bool:
        return site in self._added

    def observe(self, observation: Observation) -> None:
        """Take a request that came through the site's proxy. What that has added no longer counts as unusual."""
        if not (site := observation.address.site) or not (unusual := observation.unusual_headers()):
            return
        headers, host = observation.exchange.request_headers, site.settings.host
        if headers.has(MARK):
            if self._marks.pop(headers.get(MARK), None) == host:
                self._learn(self._added.setdefault(host, {}), unusual - {MARK}, headers)
        elif added := self._added.get(host):
            learned = unusual.intersection(added)  # Each `get` is a search, and a stranger can send thousands of names.
            observation.excuse({name for name in learned if added[name] in (_ANY_VALUE, hash(headers.get(name)))})

    def _learn(self, added: dict[str, int], names: frozenset[str], headers: Fields) -> None:
        for name in sorted(names - OTHER_ANSWER_HEADERS):
            added.pop(name, None)
            may_tell = carries_identity(name) or headers.get(name).lower() in _NOBODY
            added[name] = (hash(headers.get(name)) or 1) if may_tell else _ANY_VALUE
        while len(added) > MAX_HEADERS_A_SITE:
            del added[next(iter(added))]
