"""What the routing table says about where this machine stands: which way is out, and which networks are inside."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network

Network = IPv4Network | IPv6Network


@dataclass(frozen=True, slots=True)
class Route:
    network: Network
    interfaces: frozenset[str]
    """Empty for the machine's own addresses, and for routes that lead nowhere, as an announced prefix's does."""
    in_main_table: bool = True


def find_uplinks(routes: Iterable[Route]) -> frozenset[str]:
    """The interfaces of the default routes."""
    return frozenset().union(*(r.interfaces for r in routes if r.in_main_table and r.network.prefixlen == 0))


def find_inside(routes: Collection[Route], uplinks: Collection[str], captured: Collection[str]) -> frozenset[Network]:
    """Every network that has a route of its own, less those that lie beyond a router's uplink.

    In doubt a network is inside, since that can only keep pages out of the index. So on a machine that does not route
    to the servers, such as a server itself or one on a mirror port, the uplink's own network is inside too.
    """
    specific = [route for route in routes if route.network.prefixlen]
    routed_to = {name for route in specific for name in route.interfaces}
    is_router = any(name in routed_to and name not in uplinks and name != "lo" for name in captured)
    return frozenset(
        route.network
        for route in specific
        if not (is_router and route.interfaces and route.interfaces.issubset(uplinks))
    )
