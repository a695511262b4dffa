# cython: nonecheck=True, auto_pickle=False, binding=False
"""The cookies that a site has just given a stranger with a redirect. Nobody can have logged in with one yet."""

import re
from typing import NamedTuple

from gateway_indexer.admission import references, rules
from gateway_indexer.admission.cookie_header import split_cookies, telling_cookie
from gateway_indexer.admission.facts import SiteFacts
from gateway_indexer.admission.observation import Observation, PageAddress
from gateway_indexer.config import urls
from gateway_indexer.traffic.http.dates import SECOND
from repository.model import page_key

MAX_COOKIES = 10_000
MAX_COOKIES_A_REDIRECT = 16
LONGEST_WAIT = 10 * SECOND

_SET_COOKIE = re.compile(r"(?:^|,)\s*([^=;,\s]+)=([^;,]*)")  # Repeated headers arrive joined by commas.
_LOGIN_URL = re.compile(
    r"(?<![a-z])(log|sign)[-_]?(in|on)(?![a-z])|(user|auto)login|callback|shibboleth"
    r"|(?<![a-z])(o?auth|authenticate|authorize|sso|saml|oidc|cas)\d?(?![a-z])",
    re.IGNORECASE,
)
_LOGIN_COOKIE = re.compile(r"auth(?!ors?(\b|_))|logged|login|jwt|remember|identity|postpass", re.IGNORECASE)


class _Redirect(NamedTuple):
    source: PageAddress
    target: int
    clients: tuple[bytes, ...]
    time: int


class FreshCookies:
    def __init__(self) -> None:
        self._redirects: dict[int, _Redirect] = {}
        """By a hash of the cookie, oldest first."""

    def observe(self, observation: Observation, facts: SiteFacts) -> None:
        """Take every captured exchange, in order, and set its `cookie_source`."""
        exchange = observation.exchange
        if self._redirects and exchange.request_headers.has("cookie"):
            self._use(observation)
        if exchange.status in rules.REDIRECTS and exchange.response_headers.has("set-cookie"):
            self._note(observation, facts)

    def _use(self, observation: Observation) -> None:
        """Any request spends the cookies that it carries, since it may be the one that logs in."""
        exchange, address = observation.exchange, observation.address
        cookies = split_cookies(exchange.request_headers.get("cookie"))
        spent = [(cookie, self._redirects.pop(hash(cookie), None)) for cookie in cookies]
        while self._redirects and _is_stale(next(iter(self._redirects.values())), exchange.time):
            del self._redirects[next(iter(self._redirects))]
        redirect = next((redirect for _, redirect in spent if redirect), None)
        if redirect is None or address.site is None or exchange.method != "GET" or _is_stale(redirect, exchange.time):
            return
        others = "; ".join("=".join(cookie) for cookie, origin in spent if origin is not redirect)
        is_next = (redirect.target, redirect.clients) == (address.key, observation.clients)
        if is_next and not telling_cookie(others, address.site.harmless_cookies):
            observation.cookie_source = redirect.source

    def _note(self, observation: Observation, facts: SiteFacts) -> None:
        exchange, source = observation.exchange, observation.address
        if source.site is None or exchange.method != "GET" or rules.first_refusal(_STRANGER, observation, facts):
            return
        if _LOGIN_URL.search(source.target) or urls.looks_secret(source.target):
            return
        target = references.url_in(observation, exchange.response_headers.get("location"))
        cookies = _SET_COOKIE.findall(exchange.response_headers.get("set-cookie"))[:MAX_COOKIES_A_REDIRECT]
        if not target or observation.scope.site_of(urls.split(target)[1]) is not source.site:
            return
        redirect = _Redirect(source, page_key(target), observation.clients, exchange.time)
        for name, value in cookies:
            if not _LOGIN_COOKIE.search(name):
                self._redirects[hash((name, value.strip()))] = redirect
        while len(self._redirects) > MAX_COOKIES:
            del self._redirects[next(iter(self._redirects))]


_STRANGER = rules.ADDRESS + rules.REQUEST


def _is_stale(redirect: _Redirect, time: int) -> bool:
    return abs(time - redirect.time) > LONGEST_WAIT
