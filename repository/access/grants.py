"""What a caller may do."""

from dataclasses import dataclass
from typing import Literal

from repository.access.sites import EVERY_SITE
from repository.errors import Error

Right = Literal["search", "ingest", "admin"]
RIGHTS: tuple[Right, ...] = ("search", "ingest", "admin")


class DeniedError(Error):
    """The caller lacks a right."""


@dataclass(frozen=True, slots=True)
class Grant:
    name: str
    rights: frozenset[str]
    network: str | None = None
    """The network that the holder may write as, or None for any."""
    sites: tuple[str, ...] = ()

    def require(self, right: Right) -> None:
        if right not in self.rights:
            raise DeniedError(f"the certificate of {self.name} lacks the {right} right")


UNRESTRICTED = Grant("", frozenset(RIGHTS), sites=EVERY_SITE)
"""For whoever can write the directory, or reach a loopback port that asks for no certificate."""
