# cython: boundscheck=True, wraparound=False, nonecheck=True, auto_pickle=False
# mypy: warn-return-any=False
"""Peels link layers, tunnels and IP off each frame, down to its TCP segment.

Each layer is a method that reads one header at the cursor, steps over it and calls the next layer.
"""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

import cython
from cython.cimports.libc.string import memcpy

from gateway_indexer.capture.model import FRAME_FIELDS, FrameBlock, LinkType
from gateway_indexer.packets.fragments import Fragments

if TYPE_CHECKING:
    from gateway_indexer.packets.segment import Endpoint, Segment, address_of
else:
    from cython.cimports.gateway_indexer.packets.segment import Endpoint, Segment, address_of

MAX_HEADERS = cython.declare(cython.int, 48)

_FIELDS = cython.declare(cython.int, FRAME_FIELDS)
_ETHERNET = cython.declare(cython.int, LinkType.ETHERNET)
_LINUX_SLL = cython.declare(cython.int, LinkType.LINUX_SLL)
_LINUX_SLL2 = cython.declare(cython.int, LinkType.LINUX_SLL2)
_RAW = cython.declare(cython.int, LinkType.RAW)
_RAW_IP = frozenset({LinkType.RAW_BSD, LinkType.RAW_OPENBSD, LinkType.IPV4, LinkType.IPV6})
_LOOPBACK = frozenset({LinkType.NULL, LinkType.LOOP})
_PPP = frozenset({LinkType.PPP, LinkType.PPP_HDLC})


class SegmentSink:
    """Where a decoder sends its segments."""

    def add(self, segment: Segment) -> cython.void:
        raise NotImplementedError


@cython.final
@cython.cclass
class Decoder:
    encrypted_bytes = cython.declare(cython.longlong, visibility="readonly")
    other_bytes = cython.declare(cython.longlong, visibility="readonly")
    latest_time = cython.declare(cython.longlong, visibility="readonly")
    _sink: SegmentSink
    _counters: Counter[str]
    _trusts_tunnel: Callable[[bytes], bool]
    _fragments: Fragments
    _segment: Segment
    _headers: cython.int
    _data: cython.p_const_uchar
    _size: cython.Py_ssize_t  # What is left of the packet in the capture,
    _length: cython.Py_ssize_t  # and on the wire.

    def __init__(self, sink: SegmentSink, counters: Counter[str], trusts_tunnel: Callable[[bytes], bool]) -> None:
        self._trusts_tunnel = lru_cache(maxsize=1024)(trusts_tunnel)
        self._sink = sink
        self._counters = counters
        self._fragments = Fragments(counters)
        self._segment = Segment()

    @cython.locals(data="const unsigned char[::1]", frames="const long long[::1]")
    def decode(self, block: FrameBlock) -> None:
        data, frames = block.data, block.frames
        row: cython.Py_ssize_t
        for row in range(0, len(frames), _FIELDS):
            offset: cython.longlong = frames[row]
            self._size = frames[row + 1]
            if offset < 0 or self._size < 0 or self._size > len(data) - offset:
                raise ValueError("a frame lies outside its block")
            self._length = max(self._size, frames[row + 2])
            self._segment.time = frames[row + 3]
            self.latest_time = max(self.latest_time, self._segment.time)
            self._headers = self._segment.source.address_size = 0
            if self._size:
                self._data = cython.address(data[offset])
                self._link(frames[row + 4])

    @cython.cfunc
    @cython.inline
    def _take(self, size: cython.Py_ssize_t) -> cython.p_const_uchar:
        """Step over a header and return it. Null if the packet does not hold it: the only way to a packet's bytes."""
        self._headers += 1
        if size > self._size or self._headers > MAX_HEADERS:
            self._counters["truncated_header" if size > self._size else "nesting_limit"] += 1
            return cython.NULL
        self._data += size
        self._size -= size
        self._length -= size
        return self._data - size

    @cython.cfunc
    @cython.inline
    def _peek(self) -> cython.int:
        return self._data[0] if self._size else 0

    @cython.cfunc
    def _link(self, link_type: cython.int) -> cython.void:
        if link_type == _ETHERNET:
            self._ethernet()
        elif link_type == _LINUX_SLL:
            self._typed_header(16, 14)
        elif link_type == _LINUX_SLL2:
            self._typed_header(20, 0)
        elif link_type == _RAW or link_type in _RAW_IP:
            self._ip()
        elif link_type in _LOOPBACK:
            if self._take(4):
                self._ip()
        elif link_type in _PPP:
            self._ppp()
        elif link_type == LinkType.PPPOE:
            self._ethertype(0x8864)
        else:
            self._counters["unknown_link_type"] += 1

    @cython.cfunc
    def _ethernet(self) -> cython.void:
        self._typed_header(14, 12)

    @cython.cfunc
    def _typed_header(self, size: cython.int, type_offset: cython.int) -> cython.void:
        header: cython.p_const_uchar = self._take(size)
        if header:
            self._ethertype(_u16(header + type_offset))

    @cython.cfunc
    def _ethertype(self, ethertype: cython.uint) -> cython.void:
        if ethertype in (0x0800, 0x86DD):
            self._ip()
        elif ethertype in (0x8100, 0x88A8, 0x9100, 0x9200):  # VLAN tags
            self._typed_header(4, 2)
        elif ethertype in (0x8847, 0x8848):
            self._mpls()
        elif ethertype == 0x8864:  # A PPPoE session
            if self._take(6):
                self._ppp()
        elif ethertype == 0x880B:
            self._ppp()
        elif ethertype == 0x6558:  # Bridged Ethernet, in a tunnel
            self._ethernet()
        elif ethertype == 0x22EB:
            self._erspan3()

    @cython.cfunc
    def _ppp(self) -> cython.void:
        if self._peek() == 0xFF and not self._take(2):  # Address and control
            return
        compressed: cython.bint = self._peek() & 1 != 0
        header: cython.p_const_uchar = self._take(1 if compressed else 2)
        if not header:
            return
        protocol: cython.uint = header[0] if compressed else _u16(header)
        if protocol in (0x0021, 0x0057):
            self._ip()
        elif protocol == 0x0281:
            self._mpls()

    @cython.cfunc
    def _mpls(self) -> cython.void:
        label: cython.p_const_uchar = self._take(4)
        if not label:
            return
        if not label[2] & 1:  # Not the bottom of the stack
            self._mpls()
        elif self._peek() >> 4 in (4, 6):
            self._ip()
        elif self._peek() >> 4 or self._take(4):  # A pseudowire, perhaps with a control word
            self._ethernet()

    @cython.cfunc
    def _ip(self) -> cython.void:
        if self._segment.source.address_size and not self._is_from_trusted_tunnel():
            return
        if self._peek() >> 4 == 4:
            self._ipv4()
        elif self._peek() >> 4 == 6:
            self._ipv6()

    @cython.cfunc
    def _is_from_trusted_tunnel(self) -> cython.bint:
        """Whoever sends a tunnel's packets chooses the addresses inside, and could invent a whole conversation."""
        if self._trusts_tunnel(address_of(cython.address(self._segment.source))):
            return True
        self._counters["untrusted_tunnel"] += 1
        self.other_bytes += self._length
        return False

    @cython.cfunc
    def _ipv4(self) -> cython.void:
        header_size: cython.int = (self._peek() & 0x0F) * 4
        header: cython.p_const_uchar = self._take(max(header_size, 20))
        if not header:
            return
        total: cython.Py_ssize_t = _u16(header + 2)
        if header_size < 20 or 0 < total < header_size:
            self._counters["bad_header"] += 1
            return
        if total:  # Offloads leave it 0, and then the frame's own length holds.
            self._limit(total - header_size)
        self._set_addresses(header + 12, 4)
        fragment: cython.uint = _u16(header + 6)
        if fragment & 0x3FFF:
            key = header[12:20] + header[4:6] + header[9:10]
            self._fragment(key, (fragment & 0x1FFF) * 8, fragment & 0x2000 != 0, header[9])
        else:
            self._transport(header[9])

    @cython.cfunc
    def _ipv6(self) -> cython.void:
        header: cython.p_const_uchar = self._take(40)
        if not header:
            return
        if _u16(header + 4):
            self._limit(_u16(header + 4))
        self._set_addresses(header + 8, 16)
        self._transport(header[6])

    @cython.cfunc
    @cython.inline
    def _limit(self, length: cython.Py_ssize_t) -> cython.void:
        """Leave out the link's padding and checksum."""
        self._length = length
        self._size = min(self._size, length)

    @cython.cfunc
    @cython.inline
    def _set_addresses(self, addresses: cython.p_const_uchar, size: cython.int) -> cython.void:
        _set_address(cython.address(self._segment.source), addresses, size)
        _set_address(cython.address(self._segment.destination), addresses + size, size)

    @cython.cfunc
    def _transport(self, protocol: cython.int) -> cython.void:
        if protocol == 6:
            self._tcp()
        elif protocol == 17:
            self._udp()
        elif protocol in (4, 41):  # IP in IP
            self._ip()
        elif protocol == 47:
            self._gre()
        elif protocol == 137:
            self._mpls()
        elif protocol in (0, 43, 60):  # Hop-by-hop, routing and destination options
            self._extension(8)
        elif protocol == 51:  # An authentication header
            self._extension(4)
        elif protocol == 44:
            self._ipv6_fragment()
        elif protocol == 143:  # Ethernet after a segment routing header
            self._ethernet()
        else:
            self.other_bytes += self._length

    @cython.cfunc
    def _extension(self, unit: cython.int) -> cython.void:
        header: cython.p_const_uchar = self._take(8)
        if header and self._take(header[1] * unit):
            self._transport(header[0])

    @cython.cfunc
    def _ipv6_fragment(self) -> cython.void:
        header: cython.p_const_uchar = self._take(8)
        if header:
            source, destination = self._segment.source, self._segment.destination
            key = (source.high, source.low, destination.high, destination.low, _u32(header + 4), header[0])
            self._fragment(key, _u16(header + 2) & 0xFFF8, header[3] & 1 != 0, header[0])

    @cython.cfunc
    def _fragment(self, key: object, offset: cython.int, more: cython.bint, protocol: cython.int) -> cython.void:
        if self._size < self._length:
            return
        datagram: bytes | None = self._fragments.add(key, offset, more, self._data[: self._size], self._segment.time)
        if datagram is not None:
            self._data = datagram
            self._size = self._length = len(datagram)
            self._transport(protocol)

    @cython.cfunc
    def _gre(self) -> cython.void:
        header: cython.p_const_uchar = self._take(4)
        if not header:
            return
        has_sequence: cython.int = header[0] >> 4 & 1
        # The checksum, the key, the sequence number and PPTP's acknowledgment are each optional.
        if not self._take(4 * ((header[0] >> 7) + (header[0] >> 5 & 1) + has_sequence + (header[1] >> 7))):
            return
        if _u16(header + 2) != 0x88BE:
            self._ethertype(_u16(header + 2))
        elif not has_sequence or self._take(8):  # ERSPAN type I has no header; type II has one.
            self._ethernet()

    @cython.cfunc
    def _erspan3(self) -> cython.void:
        header: cython.p_const_uchar = self._take(12)
        if not header or not self._take(8 * (header[11] & 1)):  # The platform's own subheader
            return
        if header[10] >> 2 & 0x1F == 2:  # The frame type
            self._ip()
        else:
            self._ethernet()

    @cython.cfunc
    def _udp(self) -> cython.void:
        header: cython.p_const_uchar = self._take(8)
        if not header:
            return
        port: cython.uint = _u16(header + 2)
        if port in (4789, 8472):  # VXLAN, on its standard port and on Linux's
            if self._take(8):
                self._ethernet()
        elif port == 6081:
            self._geneve()
        elif port == 4754:
            self._gre()
        elif port == 6635:
            self._mpls()
        elif port in (443, 8443) or _u16(header) in (443, 8443):  # QUIC
            self.encrypted_bytes += self._length
        else:
            self.other_bytes += self._length

    @cython.cfunc
    def _geneve(self) -> cython.void:
        self._typed_header(8 + (self._peek() & 0x3F) * 4, 2)

    @cython.cfunc
    def _tcp(self) -> cython.void:
        header: cython.p_const_uchar = self._take(20)
        if not header:
            return
        options: cython.int = (header[12] >> 4) * 4 - 20
        if options < 0:
            self._counters["bad_header"] += 1
            return
        if not self._take(options):
            return
        segment: Segment = self._segment
        segment.source.port, segment.destination.port = _u16(header), _u16(header + 2)
        segment.seq, segment.ack = _u32(header + 4), _u32(header + 8)
        segment.fin = header[13] & 0x01 != 0
        segment.syn = header[13] & 0x02 != 0
        segment.reset = header[13] & 0x04 != 0
        segment.has_ack = header[13] & 0x10 != 0
        segment.data, segment.size, segment.length = self._data, self._size, self._length
        if self._size < self._length:
            self._counters["truncated_packet"] += 1
        self._sink.add(segment)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _u16(field: cython.p_const_uchar) -> cython.uint:
    return field[0] << 8 | field[1]


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _u32(field: cython.p_const_uchar) -> cython.uint:
    return _u16(field) << 16 | _u16(field + 2)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _set_address(endpoint: cython.pointer[Endpoint], address: cython.p_const_uchar, size: cython.int) -> cython.void:
    endpoint.high = endpoint.low = 0
    endpoint.address_size = size
    memcpy(endpoint, address, size)
