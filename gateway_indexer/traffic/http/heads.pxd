cimport cython
from libc.string cimport memchr, memcmp
from gateway_indexer.traffic.http.fields cimport Fields
from gateway_indexer.traffic.http.strings cimport StringPool

cdef int MAX_FIELDS, MAX_NAME_BYTES, MAX_METHOD_BYTES, _HEAD_OVERHEAD, _ROOM_FOR_SIZES
cdef bytes _NAME_BYTES
cdef StringPool _methods

@cython.final
cdef class Head:
    cdef readonly str method, target
    cdef readonly int status
    cdef readonly Fields headers
    cdef readonly bint is_http10
    cdef readonly Py_ssize_t footprint

cdef bint may_start_request(const unsigned char* data, Py_ssize_t size) noexcept
cdef bint may_start_response(const unsigned char* data, Py_ssize_t size) noexcept
cdef bint opens_tunnel(Head request, Head response) except? -1
cdef Head head_from_fields(list[tuple[str, str]] fields)
cdef Head parse_request(const unsigned char* data, Py_ssize_t size)
cdef Head parse_response(const unsigned char* data, Py_ssize_t size)

cdef bint _read_fields(Head head, const unsigned char* data, Py_ssize_t start, Py_ssize_t size, bint strict) except? -1
cdef bint _read_name(const unsigned char* data, Py_ssize_t size, unsigned char* lower) except -1
cdef Py_ssize_t find_byte(const unsigned char* data, Py_ssize_t start, Py_ssize_t end, int byte) noexcept
cdef Py_ssize_t _trim_start(const unsigned char* data, Py_ssize_t start, Py_ssize_t end) noexcept
cdef Py_ssize_t _trim_end(const unsigned char* data, Py_ssize_t start, Py_ssize_t end) noexcept
