# cython: nonecheck=True, auto_pickle=False, binding=False
"""Sets of IP addresses, asked about packed ones."""

import ipaddress
from bisect import bisect_right
from collections.abc import Iterable

NOT_THE_INTERNET = (
    *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"),
    *("::/127", "fc00::/7", "fe80::/10", "fec0::/10"),
)
_MAPPED_IPV4 = bytes(10) + b"\xff\xff"


class Addresses:
    def __init__(self, prefixes: Iterable[str]) -> None:
        self._bounds: dict[int, list[bytes]] = {0: [], 4: [], 16: []}
        """By address size, in order: where each range starts, and the least string that sorts after its end."""
        networks = (ipaddress.ip_network(prefix.strip(), strict=False) for prefix in prefixes)
        for start, end in sorted((network[0].packed, network[-1].packed + b"\0") for network in networks):
            bounds = self._bounds[len(start)]
            if bounds and start < bounds[-1]:
                bounds[-1] = max(bounds[-1], end)
            else:
                bounds += start, end

    def __contains__(self, address: bytes) -> bool:
        if len(address) == 16:
            address = unmapped(address)
        return bisect_right(self._bounds[len(address)], address) % 2 == 1


def unmapped(address: bytes) -> bytes:
    """An IPv4 address that a dual-stack socket wrote as IPv6, as itself."""
    return address.removeprefix(_MAPPED_IPV4)
