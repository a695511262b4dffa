"""Keeps up with the machine's links and routes."""

import logging
from collections.abc import Collection, Iterable

from gateway_indexer.live import netlink
from gateway_indexer.live.topology import Network, Route, find_inside, find_uplinks

log = logging.getLogger(__name__)


class Surroundings:
    """What the configuration leaves out is read from the routing table.

    A network that loses its route keeps its last one here, so nobody changes sides because a link is down.
    """

    def __init__(self, captured: Collection[str], uplink: str | None, learn_inside: bool) -> None:
        self.inside: frozenset[Network] = frozenset()
        """Empty unless it is to be learnt."""
        self.reads_routes = learn_inside or not uplink
        self._captured = captured
        self._uplinks = frozenset([uplink] if uplink else [])
        self._learn_uplinks, self._learn_inside = not uplink, learn_inside
        self._indexes: dict[str, int] = {}
        self._missing: set[str] = set()
        self._routes: list[Route] = []

    @property
    def captured(self) -> dict[str, int]:
        """The index of each interface to capture on that exists now."""
        return self._present(self._captured)

    @property
    def uplinks(self) -> dict[str, int]:
        return self._present(self._uplinks)

    def survey(self) -> None:
        self._indexes = netlink.read_interfaces()
        self._note_missing()
        if self.reads_routes:
            self._learn_from_routes()

    def _present(self, names: Iterable[str]) -> dict[str, int]:
        return {name: self._indexes[name] for name in names if name in self._indexes}

    def _note_missing(self) -> None:
        missing = set(self._captured) - self._indexes.keys()
        for name in missing - self._missing:
            log.warning("there is no interface %s; capture starts when it appears", name)
        for name in self._missing - missing:
            log.info("interface %s has appeared", name)
        self._missing = missing

    def _learn_from_routes(self) -> None:
        routes = netlink.read_routes(self._indexes)
        if self._learn_uplinks and (new_uplinks := find_uplinks(routes) - self._uplinks):
            log.info("uplink: %s", ", ".join(sorted(new_uplinks)))
            self._uplinks |= new_uplinks
        if self._learn_inside:
            routed = {route.network for route in routes}
            self._routes = routes + [route for route in self._routes if route.network not in routed]
            self.inside = find_inside(self._routes, self._uplinks, self._captured)
