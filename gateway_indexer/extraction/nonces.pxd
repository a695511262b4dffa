cimport cython
from repository.native cimport *

@cython.final
cdef class _ParsedBody:
    cdef readonly object job, content_hash
    cdef readonly double parsed_at
    cdef readonly set nonces
    cdef readonly Size size

cdef Size _common_size(Bytes one, Bytes other, Size most) noexcept
cdef Size _token_size(Bytes data) noexcept
cdef bint _is_in_token(u8 byte) noexcept
