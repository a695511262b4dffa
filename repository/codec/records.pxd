cimport cython
from repository.codec.columns cimport Column
from repository.codec.file cimport SectionFile
from repository.codec.memory cimport to_bytes
from repository.native cimport *

cdef Size MAX_BLOCK_BYTES

@cython.final
cdef class Records:
    cdef readonly Column starts
    cdef Column block_starts, _frames
    cdef SectionFile _file
    cdef Size _offset, first_id
    cdef tuple _last
    cpdef bytes read(self, Size start, Size end)
    cpdef tuple bounds(self, Size page)
    cdef Size locate(self, Size page, Size* size) except -1 nogil
    cpdef tuple block_at(self, Size start)
    cdef Size holding(self, Size start) except -1 nogil
    cdef bytes _frame(self, Size number)
    cdef bytes _checked_frame(self, Size number)
    cdef bytes _joined_blocks(self, Size first, Size last)
    cdef bytes _block(self, Size number)
