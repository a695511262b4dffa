"""The pages that an exchange's headers name."""

from gateway_indexer.admission.observation import Observation, PageAddress
from gateway_indexer.config import urls
from gateway_indexer.config.hosts import own_url
from repository.model import MAX_URL_BYTES, page_key


def redirect_target(observation: Observation) -> PageAddress | None:
    """The page of the same site that a redirect lists. A language switch sends visitors back even to drafts."""
    if not (url := url_in(observation, observation.exchange.response_headers.get("location"))):
        return None
    key, (_, host, target), site = page_key(url), urls.split(url), observation.address.site
    if observation.scope.site_of(host) is not site or key in (observation.address.key, came_from(observation)):
        return None
    return PageAddress(url, key, host, target, site)


def came_from(observation: Observation) -> int:
    """The key of the page that a link or redirect made from the `Referer` would lead to, or 0."""
    referer = observation.exchange.request_headers.get("referer")[:MAX_URL_BYTES]
    if not (url := referer and url_in(observation, referer)):
        return 0
    _, host, target = urls.split(url)
    return page_key(url if observation.scope.site_of(host) else f"http://{observation.address.host}{target}")


def url_in(observation: Observation, header: str) -> str | None:
    """The canonical URL that a header gives, under its public name if it has one."""
    url = urls.resolve(observation.address.url, header.encode("latin-1").decode(errors="replace"))
    return own_url(observation.scope.hosts, observation.address.host, url) or url
