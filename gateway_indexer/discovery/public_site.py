"""From the URL that someone typed to the origin at which the site answers."""

import re
from dataclasses import dataclass, field

from gateway_indexer.admission.rules import REDIRECTS
from gateway_indexer.config import urls
from gateway_indexer.refresh import http_client
from gateway_indexer.refresh.http_client import Response, Route, UnreachableError
from repository.errors import Error

MAX_REDIRECTS = 5
TIMEOUT_SECONDS = 10
_TYPED = re.compile(r"(https?://)?(?!https?\b[:/])([\w-]+(\.[\w-]+)*\.?|\[[0-9a-f:.]+\])(:\d{1,5})?([/?#]\S*)?", re.I)


@dataclass(slots=True)
class PublicSite:
    scheme: str
    host: str
    aliases: set[str] = field(default_factory=set)
    start_pages: set[str] = field(default_factory=set)

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.host}"

    @property
    def route(self) -> Route:
        return Route.public(self.host, self.scheme)

    async def ask(self, target: str) -> Response:
        return await http_client.get(self.route, self.origin + target, {}, TIMEOUT_SECONDS, lambda _: 0)


def candidates(typed: str) -> list[str]:
    """The canonical URLs that the text may mean, in the order in which to try them."""
    parts = _TYPED.fullmatch(typed := typed.strip())
    meant = [typed] if parts and parts[1] else [f"https://{typed}", f"http://{typed}"]
    found = [url for each in meant if parts and (url := urls.resolve(each, each))]
    if not found:
        raise Error(f"{typed} is not a site's address, such as https://www.example.org")
    return found


async def locate(typed: list[list[str]]) -> list[PublicSite]:
    """Takes each argument's candidates. URLs that lead to one host give one site."""
    sites: dict[str, PublicSite] = {}
    for choices in typed:
        found = await _first_to_answer(choices)
        site = sites.setdefault(found.host, found)
        site.aliases |= found.aliases
        site.start_pages |= found.start_pages
    return list(sites.values())


async def _first_to_answer(choices: list[str]) -> PublicSite:
    try:
        return await _follow(choices[0])
    except UnreachableError as failure:
        if failure.is_closed and choices[1:]:
            return await _first_to_answer(choices[1:])
        advice = "Check the spelling, and that this machine can resolve, reach and trust that address."
        raise Error(f"cannot reach {choices[0]}: {failure}. {advice}") from None


async def _follow(url: str) -> PublicSite:
    """Follows redirects only to HTTPS, and to the same name with or without `www.`."""
    scheme, host, target = urls.split(url)
    site = PublicSite(scheme, host, start_pages={target} - {"/"})
    for _ in range(MAX_REDIRECTS):
        response = await site.ask(target)
        if response.status >= 500 or (response.status in (404, 410) and site.start_pages):
            raise UnreachableError(f"it answers with status {response.status}")
        location = response.headers.get("location") if response.status in REDIRECTS else ""
        scheme, host, _ = urls.split(urls.resolve(site.origin + target, location) or site.origin)
        if not urls.same_but_for_www(f"{site.origin}/", f"{scheme}://{host}/"):
            raise Error(f"{url} redirects to {scheme}://{host}. If that is the site and no login, give that address.")
        if host == site.host and scheme in (site.scheme, "http"):
            return site
        site.aliases = (site.aliases | {site.host}) - {host}
        site.scheme, site.host = scheme, host
    raise UnreachableError("it redirects in a loop")
