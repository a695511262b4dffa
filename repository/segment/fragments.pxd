cimport cython
from repository.codec.bits cimport BitReader, BitWriter
from repository.native cimport *
from repository.segment.table cimport Blobs

cpdef int copy_fragment(BitReader reader, Blobs fragments, Size page, Size offset, BitWriter out) except -1 nogil
cdef Size _open(BitReader reader, Blobs fragments, Size page) except -1 nogil
cdef int _open_names(BitReader reader, Size count) except -1 nogil
cdef Size _array_length(BitReader reader) except -1 nogil
cdef Size _offset(BitReader reader) except -1 nogil
cdef Bytes _name(BitReader reader, Size* size) except NULL nogil
cdef Size _number(BitReader reader, u8 first_short, u8 shorts, u8 first_long, int least_bytes) except -1 nogil
