cimport cython
from repository.codec.bits cimport BitReader
from repository.native cimport *
from repository.segment.table cimport Blobs

cpdef str fragment_at(Blobs fragments, Size page, u64 offset)
cdef u64 _number(BitReader reader, u8 first_short, u8 shorts, u8 first_long, int least_bytes) except? 0
