# cython: nonecheck=True, auto_pickle=False, binding=False
"""Whether an answer that is refused also takes its page out of the index.

What a stranger is told about a page counts, even if it cannot be indexed. An outage says nothing, and neither does
an answer that an odd request may have caused.
"""

import re

from gateway_indexer.admission import languages, references, requests, rules
from gateway_indexer.admission.facts import SiteFacts
from gateway_indexer.admission.observation import Observation
from gateway_indexer.admission.verdicts import Verdict
from gateway_indexer.config import urls
from gateway_indexer.config.crawlers import crawler_name
from gateway_indexer.traffic.http.model import Exchange

GONE = frozenset((404, 410))
DENIED = frozenset((401, 402, 403, 451))
_NO_PAGE = rules.REDIRECTS | GONE | DENIED
ONLY_FOLLOWED = frozenset(("redirect_page", "follow_only"))
"""The verdicts on pages that are no result, and still list the pages that they link to."""
_NO_RESULT = ONLY_FOLLOWED | {"noindex", "unavailable_after"}
_NOT_INDEXABLE = frozenset(
    "vary_star private_cache_control secret_url unreadable_type unreadable_document page_too_large"
    " decoded_too_large".split()
)
_ACCEPTS_PAGES = re.compile(r"\s*(text/html|application/xhtml\+xml|\*/\*|$)", re.IGNORECASE)
# No browser sends these, and firewalls answer them with 403.
_LOOKS_HOSTILE = re.compile(r"[<>'`\\]|\$\{|\.\./|%3c|%27|sqlmap|nikto|nmap|nuclei|masscan|zgrab")
_LONGEST_USUAL_HEADER = 4096


def may_remove(exchange: Exchange) -> bool:
    """Whether the head of an answer alone could remove a page, whoever asked."""
    return exchange.status in _NO_PAGE or (exchange.status in (200, 206, 304) and rules.says_noindex(exchange))


def says_gone(observation: Observation, facts: SiteFacts) -> bool:
    """The same, by the site's own settings."""
    exchange = observation.exchange
    return may_remove(exchange) and (exchange.status in _NO_PAGE or bool(rules.noindex(observation, facts)))


def removes(observation: Observation, refusal: Verdict, facts: SiteFacts) -> bool:
    exchange, address = observation.exchange, observation.address
    if exchange.status in rules.REDIRECTS:
        is_gone = leads_elsewhere(observation)
    elif refusal.reason in _NOT_INDEXABLE or refusal.detail in ("body_too_large", "204"):
        is_gone = facts.is_indexed(address)
    else:
        is_gone = refusal.reason in _NO_RESULT or says_gone(observation, facts)
    if not is_gone or _is_odd(observation):
        return False
    if requests.speaks_for_page(observation, facts):
        return True
    # Servers seldom hide from insiders what strangers get, so anyone's 404 counts where refresh cannot make sure.
    return is_gone_for_someone(observation, facts) and not facts.is_refreshed(address)


def may_gain_mark(observation: Observation, facts: SiteFacts, *, is_same_text: bool) -> bool:
    """Whatever the sitemaps say. Many sites mark an answer only because it sets a cookie."""
    headers = observation.exchange.response_headers
    return (
        headers.has("cache-control")
        and not (is_same_text and headers.has("set-cookie"))
        and rules.has_own_mark(observation, facts)
    )


def gains_mark(observation: Observation, facts: SiteFacts, *, is_same_text: bool) -> bool:
    """Whether an indexed page is now marked private."""
    return (
        may_gain_mark(observation, facts, is_same_text=is_same_text)
        and bool(rules.private_cache_control(observation, facts))
        and facts.is_indexed(observation.address)
        and is_ordinary_visit(observation, facts)
        and not facts.mark_may_be_site_wide(observation)
    )


def is_ordinary_visit(observation: Observation, facts: SiteFacts) -> bool:
    """Whether the answer is the one that any stranger would have had."""
    return requests.speaks_for_page(observation, facts) and not _is_odd(observation)


def is_gone_for_someone(observation: Observation, facts: SiteFacts) -> bool:
    exchange = observation.exchange
    return (
        exchange.status in GONE
        and exchange.method == "GET"
        and not observation.address.tracking
        and facts.is_indexed(observation.address)
        and not (rules.not_the_page_itself(observation, facts) or _is_odd(observation))
    )


def leads_elsewhere(redirect: Observation) -> bool:
    """Whether a redirect is to another page, and not to the same one in another form."""
    target = references.url_in(redirect, redirect.exchange.response_headers.get("location"))
    if not target:
        return True
    return not (urls.same_but_for_www(target, redirect.address.url) or languages.is_translation(redirect, target))


def _is_odd(observation: Observation) -> bool:
    """Whether something in the request, and not the page, may be the cause of the answer."""
    exchange, asked = observation.exchange, observation.exchange.request_headers
    if exchange.status == 403 and crawler_name(asked.get("user-agent")):
        return True
    if exchange.status in rules.REDIRECTS and "mobile" in asked.get("user-agent").lower():
        return "user-agent" in exchange.response_headers.get("vary").lower()
    values = asked.as_dict().values()
    if not _ACCEPTS_PAGES.match(asked.get("accept")) or max(map(len, values), default=0) > _LONGEST_USUAL_HEADER:
        return True
    return _LOOKS_HOSTILE.search("\n".join(values).lower()) is not None
