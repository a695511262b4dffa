"""From where a marked request was seen to where the site is captured."""

from ipaddress import ip_address, ip_network

import pytest

from gateway_indexer.daemon.topology import KernelRoute
from gateway_indexer.discovery.legs import Leg, Machine, find_leg
from gateway_indexer.discovery.probe import Sighting
from gateway_indexer.discovery.public_site import PublicSite, candidates
from gateway_indexer.traffic.http.fields import Fields
from gateway_indexer.traffic.http.model import Exchange
from repository.errors import Error

HOST, OWN, SERVER, PROXY, FAR = "www.example.org", "198.51.100.1", "198.51.100.10", "192.0.2.10", "203.0.113.9"
TABLE = {"0.0.0.0/0": "wan", "198.51.100.0/24": "lan", "192.0.2.0/24": "dmz", OWN: "lo", "127.0.0.0/8": "lo"}
ROUTES = [KernelRoute(ip_network(prefix), frozenset([name])) for prefix, name in TABLE.items()]


def seen(interface, client, server, port=80, chain="", host=HOST):
    headers = {"x-forwarded-for": chain} if chain else {}
    ends = ip_address(client).packed, ip_address(server).packed
    return Sighting(
        interface,
        Exchange(0, *ends, "GET", f"http://{host}/", Fields(headers.items()), 200, Fields(), None, server_port=port),
    )


def leg(scheme, addresses, *sightings, forwards=True):
    return find_leg(PublicSite(scheme, HOST), addresses, sightings, Machine(ROUTES, forwards))


def test_our_own_request_shows_a_leg_only_where_visitors_pass_too():
    own = seen("lan", OWN, SERVER)
    assert leg("http", [SERVER, "2001:db8::1"], own) == Leg(["lan"], [SERVER, "2001:db8::1"], [80], [], [])
    assert leg("http", [SERVER], own, forwards=False) is None
    assert leg("http", [SERVER], own, seen("mirror", OWN, SERVER), forwards=False).interfaces == ["mirror"]
    assert leg("http", [FAR], seen("wan", OWN, FAR)) is None
    assert leg("http", [OWN], seen("lo", OWN, OWN), forwards=False).interfaces == ["lan", "lo"]


def test_a_name_that_leads_to_loopback_stands_for_this_machines_addresses():
    found = leg("http", ["127.0.1.1"], seen("lo", "127.0.0.1", "127.0.1.1"), forwards=False)
    assert (found.interfaces, found.servers) == (["lan", "lo"], ["127.0.1.1", OWN])


def test_only_a_router_on_the_way_to_the_servers_knows_who_is_inside():
    assert Machine(ROUTES, True).knows_inside(["lan"])
    assert not Machine(ROUTES, False).knows_inside(["lan"])
    assert not any(Machine(ROUTES, True).knows_inside([name]) for name in ("lo", "wan", "mirror"))
    for bridge in "docker0", "br-0123456789ab":
        routes = [*ROUTES, KernelRoute(ip_network("172.17.0.0/16"), frozenset([bridge]))]
        assert not Machine(routes, True).knows_inside([bridge])


def test_behind_nat_the_server_is_the_address_on_the_wire():
    assert leg("http", [FAR], seen("lan", OWN, SERVER, 8080)) == Leg(["lan"], [SERVER], [8080], [], [])


def test_of_a_proxys_legs_the_first_is_taken_on_the_servers_side():
    first = [seen(name, PROXY, SERVER, chain=OWN) for name in ("dmz", "lan")]
    past_a_cache = seen("lan", SERVER, "198.51.100.11", chain=f"{OWN}, {PROXY}")
    assert leg("https", [PROXY], *first, past_a_cache) == Leg(["lan"], [SERVER], [80], [PROXY], [])


def test_a_cdn_counts_as_a_proxy():
    found = leg("https", [FAR], seen("lan", PROXY, SERVER, chain=f"{OWN}, {FAR}"))
    assert found.proxies == [PROXY, FAR] and "CDN" in found.obstacles[0]


def test_a_bare_proxy_pass_on_this_machine_is_a_proxy_with_two_obstacles():
    inner = seen("lo", "127.0.0.1", "127.0.0.1", 8000, host="127.0.0.1:8000")
    found = leg("http", [OWN], seen("lo", OWN, OWN), inner)
    assert (found.interfaces, found.ports, found.proxies) == (["lo"], [8000], ["127.0.0.1"])
    assert "X-Forwarded-For" in found.obstacles[0] and "pass on Host" in found.obstacles[1]


def test_an_address_is_taken_as_people_type_it():
    assert candidates(" HTTPS://WWW.Example.org:443#top ") == [f"https://{HOST}/"]
    assert candidates("bücher.example/a") == [f"{scheme}://xn--bcher-kva.example/a" for scheme in ("https", "http")]


@pytest.mark.parametrize(
    "typo", ["htps://a.org", "https:/a.org", "https//a.org", "https://a,org", "a .org", "", "a..org", "http://me@a.org"]
)
def test_a_typo_is_refused(typo):
    with pytest.raises(Error, match="is not a site's address"):
        candidates(typo)
