import pickle

from gateway_indexer.traffic.http.fields import Fields
from gateway_indexer.traffic.http.model import Exchange
from gateway_indexer.traffic.http.packing import pack, unpack
from rigs.craft import fields_of


def blank():
    return Exchange(0, b"", b"", "", "", Fields(), 0, Fields(), "", b"", 0, "", proxied_client=b"")


def test_every_field_of_every_exchange_comes_back():
    others = {bool: True, int: 7, bytes: b"a", str: "a", Fields: Fields([("a", "b"), ("c", ""), ("a", "d")])}
    exchanges = [blank()]
    for name in fields_of(blank()):
        exchanges.append(changed := blank())
        setattr(changed, name, others[type(getattr(changed, name))])
        assert fields_of(changed) != fields_of(blank())
    copies = unpack(*pickle.loads(pickle.dumps(pack(exchanges))))
    assert list(map(fields_of, copies)) == list(map(fields_of, exchanges))
    assert {copy.request_headers.get("a") for copy in copies} == {"", "b, d"}


def test_a_block_may_be_empty():
    assert unpack(*pack([])) == []
