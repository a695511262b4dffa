# cython: nonecheck=True, auto_pickle=False, binding=False
"""What kind of request this was, for those who act on an exchange whatever its verdict."""

from gateway_indexer.admission import rules
from gateway_indexer.admission.facts import SiteFacts
from gateway_indexer.admission.observation import Observation
from gateway_indexer.traffic.http.model import Exchange

_LOGINS = (rules.authorization, rules.connection_login, rules.cookie, rules.identity_header, rules.proxy_login)


def speaks_for_page(observation: Observation, facts: SiteFacts) -> bool:
    """Whether the request could have admitted the page, and was for exactly its URL."""
    return (
        observation.exchange.method == "GET"
        and not observation.address.tracking
        and not rules.first_refusal(rules.REQUEST, observation, facts)
    )


def is_successful_write(exchange: Exchange) -> bool:
    return exchange.method in ("POST", "PUT", "PATCH", "DELETE") and 200 <= exchange.status < 400


def is_logged_in(observation: Observation, facts: SiteFacts) -> bool:
    """Whether the request carried anything that could be a login."""
    return rules.first_refusal(_LOGINS, observation, facts) is not None
