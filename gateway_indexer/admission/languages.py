"""Tells when a site has answered in one visitor's language, which says nothing of the page that others get."""

import re

from gateway_indexer.admission.cookie_header import split_cookies
from gateway_indexer.admission.observation import Observation
from gateway_indexer.config import urls
from gateway_indexer.config.cookies import is_language_cookie

_TAG = re.compile(r"(?<![a-z])([a-z]{2,3})(?:[-_][a-z0-9]{2,4}(?![a-z]))?(?![a-z])")
_LONGEST_HEADER = 256


def is_other_language(observation: Observation, language: str, indexed_language: str) -> bool:
    """Whether a version in `language` may differ from the indexed one only because of what this visitor prefers."""
    chosen, preferred = _chosen(observation), _preferred(observation)
    if chosen:
        return chosen[0] != indexed_language
    if not (preferred and indexed_language) or preferred[0] == indexed_language:
        return False
    return _varies(observation) or language not in ("", indexed_language)


def is_translation(redirect: Observation, target: str) -> bool:
    """Whether a redirect leads to the same page in a language that the visitor asked for."""
    if not (asked := {*_chosen(redirect), *_preferred(redirect)}):
        return False
    if redirect.address.target == "/" and _varies(redirect):
        return True
    source_parts, target_parts = _parts(redirect.address.url), _parts(target)
    new, lost = target_parts - source_parts, source_parts - target_parts
    tags = [_TAG.fullmatch(part.rpartition("=")[2]) for part in (*new, *lost)]
    return len(new) == 1 >= len(lost) and all(tags) and tags[0] is not None and tags[0][1] in asked


def _parts(url: str) -> set[str]:
    _, host, target = urls.split(url.lower())
    return {*host.removeprefix("www.").split("."), *re.split("[/?&]", target)} - {""}


def _chosen(observation: Observation) -> list[str]:
    """The languages in the visitor's cookies."""
    cookies = split_cookies(observation.exchange.request_headers.get("cookie"))
    values = (value[:_LONGEST_HEADER].lower() for name, value in cookies if is_language_cookie(name))
    return [next(iter(_TAG.findall(value)), value) for value in values]


def _preferred(observation: Observation) -> list[str]:
    return _TAG.findall(observation.exchange.request_headers.get("accept-language")[:_LONGEST_HEADER].lower())


def _varies(observation: Observation) -> bool:
    return "accept-language" in observation.exchange.response_headers.get("vary").lower()
