# cython: boundscheck=True, wraparound=False, nonecheck=True, binding=False
# mypy: warn-return-any=False
"""A block of exchanges as bytes, for another process of this program. `pickle` takes several times as long."""

from typing import Any

import cython

if not cython.compiled:
    from cpython.bytes import PyBytes_AS_STRING, PyBytes_FromStringAndSize

    from gateway_indexer.traffic.http.fields import Fields
    from gateway_indexer.traffic.http.model import Exchange
    from repository.native import Size, memcpy

    _Scalars = cython.struct  # The .pxd defines it.

Packed = tuple[bytes, list[Any]]
"""Each exchange's scalars and fields, and then what is an object in any case. Most of those are shared."""


def pack(exchanges: list[Exchange]) -> Packed:
    size: Size = len(exchanges) * cython.sizeof(_Scalars)
    each: Exchange
    for each in exchanges:
        size += each.request_headers.size + each.response_headers.size
    heads: bytes = PyBytes_FromStringAndSize(cython.NULL, size)
    at: cython.p_char = PyBytes_AS_STRING(heads)
    objects: list[Any] = []
    scalars = cython.declare(_Scalars)
    for each in exchanges:
        scalars.time, scalars.body_size, scalars.status = each.time, each.body_size, each.status
        scalars.server_port, scalars.tls, scalars.proxied_tls = each.server_port, each.tls, each.proxied_tls
        scalars.logged_in, scalars.history_lost = each.logged_in, each.history_lost
        scalars.request_size, scalars.response_size = each.request_headers.size, each.response_headers.size
        at = _put(at, cython.address(scalars), cython.sizeof(_Scalars))
        at = _put(at, each.request_headers.records, scalars.request_size)
        at = _put(at, each.response_headers.records, scalars.response_size)
        objects.extend((each.client, each.server, each.proxied_client, each.method))
        objects.extend((each.url, each.media_type, each.body, each.body_fault))
    return heads, objects


def unpack(heads: bytes, objects: list[Any]) -> list[Exchange]:
    exchanges = []
    at: cython.p_const_uchar = heads
    scalars = cython.declare(_Scalars)
    i: Size
    for i in range(0, len(objects), 8):
        each: Exchange = Exchange.__new__(Exchange)
        memcpy(cython.address(scalars), at, cython.sizeof(_Scalars))
        each.time, each.body_size, each.status = scalars.time, scalars.body_size, scalars.status
        each.server_port, each.tls, each.proxied_tls = scalars.server_port, scalars.tls, scalars.proxied_tls
        each.logged_in, each.history_lost = scalars.logged_in, scalars.history_lost
        at += cython.sizeof(_Scalars)
        each.request_headers = Fields.of_records(at, scalars.request_size)
        each.response_headers = Fields.of_records(at + scalars.request_size, scalars.response_size)
        at += scalars.request_size + scalars.response_size
        each.client, each.server, each.proxied_client = objects[i], objects[i + 1], objects[i + 2]
        each.method, each.url, each.media_type = objects[i + 3], objects[i + 4], objects[i + 5]
        each.body, each.body_fault = objects[i + 6], objects[i + 7]
        exchanges.append(each)
    return exchanges


def _put(at: cython.p_char, data: cython.p_const_void, size: Size) -> cython.p_char:
    if size:
        memcpy(at, data, size)
    return at + size
