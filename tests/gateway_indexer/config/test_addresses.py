from ipaddress import ip_address, ip_network

from hypothesis import given
from hypothesis import strategies as st

from gateway_indexer.config.addresses import Addresses

# Few and close together, so that prefixes nest, touch and reach both ends of the address space.
_ADDRESSES = st.sampled_from(
    "0.0.0.0 10.0.0.0 10.0.0.1 10.0.0.255 10.0.1.0 255.255.255.255 :: ::1 a00:: fc00::1 fdff::".split()
).map(ip_address)
_NETWORKS = st.builds(
    lambda address, bits: ip_network((address, min(bits, address.max_prefixlen)), strict=False),
    _ADDRESSES,
    st.sampled_from([0, 7, 8, 23, 24, 31, 32, 127, 128]),
)


@given(st.lists(_NETWORKS, max_size=5), _ADDRESSES)
def test_an_address_is_in_the_set_if_a_prefix_holds_it(networks, address):
    addresses, expected = Addresses(map(str, networks)), any(address in network for network in networks)
    assert (address.packed in addresses) == expected
    if address.version == 4:
        assert (ip_address(f"::ffff:{address}").packed in addresses) == expected
    assert b"" not in addresses
