# cython: nonecheck=True, auto_pickle=False, binding=False
"""Every reason to keep an exchange out of the index, in the order in which they are asked.

A rule returns something true to refuse: a string, if a name helps the operator. Its own name is the stable name of
the refusal, which `verdicts` explains.
"""

from collections.abc import Callable

import cython

from gateway_indexer.admission import cookie_header, echoes
from gateway_indexer.admission.cache_marks import cache_marks
from gateway_indexer.admission.directives import AGENT, Directive, addressed_to_us, parse_directives
from gateway_indexer.admission.facts import SiteFacts
from gateway_indexer.admission.forwarding import UNKNOWN
from gateway_indexer.admission.observation import Observation
from gateway_indexer.admission.sniffing import READABLE_TYPES, sniff
from gateway_indexer.admission.verdicts import Verdict
from gateway_indexer.config import urls
from gateway_indexer.config.cookies import HarmlessCookies
from gateway_indexer.config.headers import FORWARDING_HEADERS, OTHER_ANSWER_HEADERS, carries_identity, shown_name
from gateway_indexer.traffic.http.model import Exchange

if not cython.compiled:
    from gateway_indexer.admission.sniffing import may_be_document

REDIRECTS = frozenset((301, 302, 303, 307, 308))
_WELL_KNOWN_COOKIES = HarmlessCookies()


Rule = Callable[[Observation, SiteFacts], object]
_verdicts: dict[Rule, Verdict] = {}


def first_refusal(rules: tuple[Rule, ...], observation: Observation, facts: SiteFacts) -> Verdict | None:
    for rule in rules:
        if found := rule(observation, facts):
            if isinstance(found, str):
                return Verdict(rule.__name__, shown_name(found))
            return _verdicts.get(rule) or _verdicts.setdefault(rule, Verdict(rule.__name__))
    return None


# Which page is this?


def own_request(observation: Observation, facts: SiteFacts) -> object:
    # The fetcher has this answer too, and knows what it may be used for.
    return observation.exchange.request_headers.get("user-agent") == AGENT


def request_not_recorded(observation: Observation, facts: SiteFacts) -> object:
    return not observation.exchange.method


def url_user_name(observation: Observation, facts: SiteFacts) -> object:
    return observation.address.fault == "url_user_name"


def malformed_url(observation: Observation, facts: SiteFacts) -> object:
    return observation.address.fault == "malformed_url"


def session_id_in_url(observation: Observation, facts: SiteFacts) -> object:
    return observation.address.fault == "session_id_in_url"


def ambiguous_url(observation: Observation, facts: SiteFacts) -> object:
    return observation.address.fault == "ambiguous_url"


def other_site(observation: Observation, facts: SiteFacts) -> object:
    return observation.address.fault == "other_site"


def other_server(observation: Observation, facts: SiteFacts) -> object:
    return observation.address.site and not observation.address.site.is_served_by(
        observation.exchange.server, observation.exchange.server_port
    )


def other_port(observation: Observation, facts: SiteFacts) -> object:
    # Servers ignore the port in `Host`, so anyone could make up a second copy of the site for each number.
    address = observation.address
    if not address.port or (observation.is_proxied and address.site and address.site.settings.origin):
        return False
    return address.port != str(observation.exchange.server_port)


def conflicting_hosts(observation: Observation, facts: SiteFacts) -> object:
    return observation.hosts_disagree


ADDRESS: tuple[Rule, ...] = (
    own_request,
    request_not_recorded,
    url_user_name,
    malformed_url,
    session_id_in_url,
    ambiguous_url,
    other_site,
    other_server,
    other_port,
    conflicting_hosts,
)


# Is the answer a page at all?


def not_get(observation: Observation, facts: SiteFacts) -> object:
    return observation.exchange.method != "GET"


def not_modified(observation: Observation, facts: SiteFacts) -> object:
    return observation.exchange.status == 304


def redirect(observation: Observation, facts: SiteFacts) -> object:
    return observation.exchange.status in REDIRECTS


def partial_content(observation: Observation, facts: SiteFacts) -> object:
    return observation.exchange.status == 206


def error_status(observation: Observation, facts: SiteFacts) -> object:
    return observation.exchange.status != 200 and str(observation.exchange.status)


def robots_file(observation: Observation, facts: SiteFacts) -> object:
    return observation.address.target == "/robots.txt" or observation.address.target.startswith("/robots.txt?")


def unreadable_type(observation: Observation, facts: SiteFacts) -> object:
    exchange = observation.exchange
    if exchange.media_type in READABLE_TYPES:
        return False
    if not may_be_document(exchange.url, exchange.media_type, exchange.response_headers):
        return True
    # Only a worker decodes a body.
    return (
        exchange.body is not None and not exchange.response_headers.has("content-encoding") and not sniff(exchange.body)
    )


KIND: tuple[Rule, ...] = (not_get, not_modified, redirect, partial_content, error_status, robots_file, unreadable_type)


# Would a stranger have had the same answer?


def authorization(observation: Observation, facts: SiteFacts) -> object:
    site = observation.address.site
    is_declared = site and "authorization" in site.harmless_headers
    return observation.exchange.request_headers.has("authorization") and not is_declared


def connection_login(observation: Observation, facts: SiteFacts) -> object:
    return observation.exchange.logged_in or observation.exchange.response_headers.has("persistent-auth")


def connection_not_seen_whole(observation: Observation, facts: SiteFacts) -> object:
    exchange = observation.exchange
    if not exchange.history_lost:
        return False
    # A proxy's connections last for hours, and an offline capture often starts late: there, go by the server.
    return (
        (observation.address.site and not observation.is_proxied)
        or facts.logs_in_connections(exchange.server)
        or exchange.response_headers.get("server").startswith("Microsoft-")
    )


def cookie(observation: Observation, facts: SiteFacts) -> object:
    header, site = observation.exchange.request_headers.get("cookie"), observation.address.site
    if observation.cookie_source and facts.is_listed(observation.cookie_source):
        return False
    return header and cookie_header.telling_cookie(header, site.harmless_cookies if site else _WELL_KNOWN_COOKIES)


def identity_header(observation: Observation, facts: SiteFacts) -> object:
    unusual = observation.unusual_headers()
    return unusual and min(filter(carries_identity, unusual), default=False)


def not_the_page_itself(observation: Observation, facts: SiteFacts) -> object:
    headers = observation.exchange.request_headers
    if (headers.has("content-length") and headers.get("content-length") != "0") or headers.has("transfer-encoding"):
        return True
    if headers.get("x-requested-with").lower() == "xmlhttprequest":
        return "x-requested-with"
    unusual = observation.unusual_headers()
    return unusual and min(unusual & OTHER_ANSWER_HEADERS, default=False)


def untrusted_forwarding(observation: Observation, facts: SiteFacts) -> object:
    if not observation.address.site or observation.is_proxied:
        return False
    headers, harmless = observation.exchange.request_headers, observation.address.site.harmless_headers
    named = headers.has_any(FORWARDING_HEADERS) and headers.names_outside(harmless) & FORWARDING_HEADERS
    return min(named) if named else observation.exchange.proxied_client is not None


def proxy_login(observation: Observation, facts: SiteFacts) -> object:
    if not observation.address.site or observation.origin:
        return False
    name, value = observation.address.site.anonymous_header
    headers = observation.exchange.request_headers
    is_marked = observation.is_proxied and headers.has(name) and value in ("", headers.get(name))
    return False if is_marked else name


def unknown_header(observation: Observation, facts: SiteFacts) -> object:
    return observation.address.site and observation.unusual_headers() and min(observation.unusual_headers())


ANONYMITY: tuple[Rule, ...] = (
    authorization,
    connection_login,
    connection_not_seen_whole,
    cookie,
    identity_header,
    not_the_page_itself,
    untrusted_forwarding,
    proxy_login,
    unknown_header,
)


def unknown_client(observation: Observation, facts: SiteFacts) -> object:
    return observation.scope.audience == "public" and UNKNOWN in observation.clients


def inside_client(observation: Observation, facts: SiteFacts) -> object:
    if observation.scope.audience == "public":
        for client in observation.clients:
            if client in observation.scope.inside:
                return True
    return False


REQUEST: tuple[Rule, ...] = (*ANONYMITY, unknown_client, inside_client)


# Does the site allow it?


def noindex(observation: Observation, facts: SiteFacts) -> object:
    exchange, site = observation.exchange, observation.address.site
    if not says_noindex(exchange):
        return False
    if site and site.indexes_hidden(observation.address.target):
        return Directive.NOINDEX in parse_directives(addressed_to_us(exchange.response_headers.get("x-robots-tag")))
    return True


def says_noindex(exchange: Exchange) -> bool:
    header = exchange.response_headers.get("x-robots-tag")
    return bool(header) and Directive.NOINDEX in parse_directives(header)


def vary_star(observation: Observation, facts: SiteFacts) -> object:
    return "*" in observation.exchange.response_headers.get("vary")


def made_up_host(observation: Observation, facts: SiteFacts) -> object:
    return facts.is_made_up(observation.address)


def blocked(observation: Observation, facts: SiteFacts) -> object:
    return facts.is_blocked(observation.address)


def excluded(observation: Observation, facts: SiteFacts) -> object:
    return observation.address.site and observation.address.site.excludes(observation.address.target)


def robots_disallow(observation: Observation, facts: SiteFacts) -> object:
    return facts.robots_forbid(observation.address)


def overloaded(observation: Observation, facts: SiteFacts) -> object:
    return observation.exchange.body_fault == "overloaded"


def incomplete_body(observation: Observation, facts: SiteFacts) -> object:
    return observation.exchange.body is None and (observation.exchange.body_fault or True)


STANDING: tuple[Rule, ...] = (made_up_host, blocked, excluded, robots_disallow)
PERMISSION: tuple[Rule, ...] = (noindex, vary_star, *STANDING, overloaded, incomplete_body)


# Has the site published it? A page that these refuse waits, since the next exchange may change the answer.


def robots_unknown(observation: Observation, facts: SiteFacts) -> object:
    return not observation.origin and facts.awaits_robots(observation.address)


def secret_url(observation: Observation, facts: SiteFacts) -> object:
    address = observation.address
    if not urls.looks_secret(address.target) or facts.in_sitemap(address):
        return False
    # People give files names such as FY2026Q3Report.pdf.
    return not address.site or urls.looks_secret(urls.without_file_name(address.target)) or not facts.is_listed(address)


def has_own_mark(observation: Observation, facts: SiteFacts) -> bool:
    """Whether the answer has a cache mark that the site's habits do not explain."""
    address, marks = observation.address, cache_marks(observation.exchange)
    if not marks or (address.site and address.site.settings.ignore_cache_control):
        return False
    return bool(marks & ~facts.usual_marks(observation)) or not facts.is_listed(address)


def private_cache_control(observation: Observation, facts: SiteFacts) -> object:
    return has_own_mark(observation, facts) and not facts.in_sitemap(observation.address)


def unlisted(observation: Observation, facts: SiteFacts) -> object:
    site = observation.address.site
    if not site or (site.settings.index_unlisted and site.allows_query(observation.address.target)):
        return False
    return not (observation.origin and observation.origin.is_vouched_for) and not facts.is_listed(observation.address)


PUBLICATION: tuple[Rule, ...] = (robots_unknown, secret_url, private_cache_control, unlisted)


def over_quota(observation: Observation, facts: SiteFacts) -> object:
    site = observation.address.site
    return site and facts.page_count(site) >= site.settings.max_pages and not facts.is_indexed(observation.address)


QUOTA: tuple[Rule, ...] = (over_quota,)


def unchecked(observation: Observation, facts: SiteFacts, *, has_waited: bool) -> bool:
    """A terminator may withhold a new page, and one that has waited may since have been replaced."""
    address = observation.address
    if observation.origin or not address.site or not facts.is_refreshed(address):
        return False
    return has_waited or (address.site.asks_terminator and not facts.is_indexed(address))


def inside_fetch(observation: Observation) -> Verdict | None:
    """Asked of a version that differs from the repository's."""
    return Verdict("inside_fetch") if observation.origin and not observation.origin.adds_text else None


def echoes_request(observation: Observation, text: bytes) -> Verdict | None:
    """The one rule that reads the text."""
    return Verdict("echoes_request", found) if (found := echoes.find(observation, text)) else None
