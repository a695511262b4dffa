cimport cython
from cpython.unicode cimport PyUnicode_1BYTE_DATA, PyUnicode_1BYTE_KIND, PyUnicode_KIND

from gateway_indexer.traffic.http.heads cimport find_byte
from gateway_indexer.traffic.http.strings cimport StringPool
from repository.native cimport Bytes, Size

cdef StringPool _names


@cython.final
cdef class _Cursor:
    cdef str header
    cdef Bytes _data
    cdef Size _start, _value, _end

    @staticmethod
    cdef _Cursor before(str header)
    cdef bint advance(self) except -1
    cdef str name(self)
    cdef str value(self)
    cdef bint has_inner_equals(self) noexcept


cdef bint _is_blank(unsigned char byte) noexcept
cpdef str telling_cookie(str header, harmless)
