# cython: boundscheck=True, wraparound=False, nonecheck=True, auto_pickle=False, binding=False
# mypy: warn-return-any=False
"""Parses HTTP/1 heads.

Responses are read as leniently as browsers read them. Requests are read strictly, since a server that understood an
odd one differently would respond to another request than the one we saw.
"""

import cython

if not cython.compiled:
    from libc.string import memchr, memcmp

    from gateway_indexer.traffic.http.fields import Fields
    from gateway_indexer.traffic.http.strings import StringPool


MAX_FIELDS = 512
MAX_NAME_BYTES = 256
MAX_METHOD_BYTES = 24

_HEAD_OVERHEAD = 600
_ROOM_FOR_SIZES = 48
"""A field's record is a little longer than its line."""
_TOKEN = b"!#$%&'*+-.^_`|~0123456789abcdefghijklmnopqrstuvwxyz"
# Each byte in lower case, or 0 if it cannot be part of a field's name.
_NAME_BYTES = bytes(byte if byte in _TOKEN else 0 for byte in bytes(range(256)).lower())
_methods = StringPool()


@cython.no_gc
@cython.freelist(64)
@cython.cclass
class Head:
    """A request has a method and a target; a response has a status."""

    if not cython.compiled:
        method: str
        target: str
        status: int
        headers: Fields
        is_http10: bool
        footprint: int


def may_start_request(data: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.bint:
    """Whether the bytes are a method and a space, or the beginning of them."""
    i: cython.Py_ssize_t
    for i in range(min(size, MAX_METHOD_BYTES)):
        if data[i] == ord(" "):
            return i > 0
        if not (ord("A") <= data[i] <= ord("Z") or data[i] in b"-_"):
            return False
    return size < MAX_METHOD_BYTES


def may_start_response(data: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.bint:
    return memcmp(data, b"HTTP/1.", min(size, 7)) == 0


def parse_request(data: cython.p_const_uchar, size: cython.Py_ssize_t) -> Head | None:
    """`data` is a whole head, up to its empty line. None if it is malformed."""
    line_end: cython.Py_ssize_t = find_byte(data, 0, size, ord("\n"))
    version: cython.Py_ssize_t = _trim_end(data, 0, line_end) - 8
    method_end: cython.Py_ssize_t = find_byte(data, 0, line_end, ord(" "))
    if version <= method_end or memcmp(data + version - 1, b" HTTP/1.", 8) or not may_start_request(data, size):
        return None
    head: Head = Head.__new__(Head)
    head.method = _methods.text(data, method_end)
    target: cython.Py_ssize_t = _trim_start(data, method_end, version)
    head.target = data[target : _trim_end(data, target, version)].decode("latin-1")
    head.is_http10, head.footprint = data[version + 7] == ord("0"), len(head.target)
    return head if head.target and _read_fields(head, data, line_end + 1, size, True) else None


def parse_response(data: cython.p_const_uchar, size: cython.Py_ssize_t) -> Head | None:
    line_end: cython.Py_ssize_t = find_byte(data, 0, size, ord("\n"))
    if line_end < 12 or not may_start_response(data, size) or data[8] != ord(" "):
        return None
    head: Head = Head.__new__(Head)
    head.is_http10 = data[7] == ord("0")
    code: cython.Py_ssize_t = _trim_start(data, 8, line_end)
    while code < line_end and ord("0") <= data[code] <= ord("9") and head.status < 1000:
        head.status = head.status * 10 + data[code] - ord("0")
        code += 1
    return head if 100 <= head.status < 1000 and _read_fields(head, data, line_end + 1, size, False) else None


def opens_tunnel(request: Head, response: Head) -> cython.bint:
    return response.status == 101 or (response.status < 300 and request.method == "CONNECT")


def head_from_fields(fields: list[tuple[str, str]]) -> Head | None:
    """The head that a decoded HTTP/2 header block stands for. None if it is malformed."""
    if len(fields) > MAX_FIELDS:
        return None
    head: Head = Head.__new__(Head)
    head.footprint = _HEAD_OVERHEAD
    pseudo: dict[str, str] = {}
    head.headers = Fields.__new__(Fields)
    name: str
    value: str
    for name, value in fields:
        if not name.startswith(":"):
            head.headers.add_text(name, value)
        elif name in pseudo:
            return None
        else:
            pseudo[name] = value
            head.footprint += len(value)
    authority, status = pseudo.get(":authority", ""), pseudo.get(":status", "")
    if authority and not head.headers.has("host"):
        head.headers.add_text("host", authority)
    elif authority and head.headers.get("host") != authority:
        return None
    head.footprint += head.headers.capacity
    head.method, head.target = pseudo.get(":method", ""), pseudo.get(":path", authority)
    head.status = int(status) if len(status) == 3 and status.isdecimal() else 0
    return head


def _read_fields(
    head: Head, data: cython.p_const_uchar, start: cython.Py_ssize_t, size: cython.Py_ssize_t, strict: cython.bint
) -> cython.bint:
    fields: Fields = Fields.__new__(Fields)
    fields.reserve(size - start + _ROOM_FOR_SIZES)
    name = cython.declare("unsigned char[256]")  # MAX_NAME_BYTES
    follows_field: cython.bint = False
    _line: cython.int
    for _line in range(MAX_FIELDS + 1):
        line_end: cython.Py_ssize_t = find_byte(data, start, size, ord("\n"))
        end: cython.Py_ssize_t = _trim_end(data, start, line_end)
        if line_end >= size - 1:  # The empty line
            head.headers, head.footprint = fields, head.footprint + _HEAD_OVERHEAD + fields.capacity
            return True
        if strict and find_byte(data, start, end, ord("\r")) < end:
            return False
        colon: cython.Py_ssize_t = find_byte(data, start, end, ord(":"))
        value: cython.Py_ssize_t
        if data[start] in b" \t":  # A folded line. With a colon, a server might take it for a field.
            if strict and (not follows_field or colon < end):
                return False
            if follows_field:
                value = _trim_start(data, start, end)
                fields.unfold(data + value, end - value)
        else:
            name_size: cython.Py_ssize_t = (colon if strict else _trim_end(data, start, colon)) - start
            follows_field = colon < end and _read_name(data + start, name_size, name)
            if follows_field:
                value = _trim_start(data, colon + 1, end)
                fields.add(name, name_size, data + value, end - value)
            elif strict:
                return False
        start = line_end + 1
    return False


def _read_name(data: cython.p_const_uchar, size: cython.Py_ssize_t, lower: cython.p_uchar) -> cython.bint:
    """Writes it in lower case, and says whether it is a name."""
    table: cython.p_const_uchar = _NAME_BYTES
    if not 0 < size <= MAX_NAME_BYTES:
        return False
    i: cython.Py_ssize_t
    for i in range(size):
        lower[i] = table[data[i]]
        if not lower[i]:
            return False
    return True


def find_byte(
    data: cython.p_const_uchar, start: cython.Py_ssize_t, end: cython.Py_ssize_t, byte: cython.int
) -> cython.Py_ssize_t:
    """Where the byte first is; `end` if nowhere."""
    found: cython.p_const_uchar = cython.cast(cython.p_const_uchar, memchr(data + start, byte, max(end - start, 0)))
    return found - data if found else end


def _trim_start(data: cython.p_const_uchar, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
    while start < end and data[start] in b" \t":
        start += 1
    return start


def _trim_end(data: cython.p_const_uchar, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
    while start < end and data[end - 1] in b" \t\r":
        end -= 1
    return end
