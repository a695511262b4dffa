cimport cython
from repository.codec.columns cimport Column
from repository.codec.file cimport SectionFile
from repository.codec.memory cimport to_bytes
from repository.native cimport *

@cython.final
cdef class BlockCache:
    cdef list _blocks, _names
    cdef bytes get(self, Size name)
    cdef void put(self, Size name, bytes block)

@cython.final
cdef class Records:
    cdef readonly Column starts
    cdef Column _block_starts, _frames
    cdef SectionFile _file
    cdef Size _offset, _first_name
    cdef BlockCache _last
    cpdef bytes read(self, Size start, Size end, BlockCache cache=*)
    cpdef tuple bounds(self, Size page)
    cpdef tuple block_at(self, Size start)
    cdef Size _holding(self, Size start) except -1
    cdef bytes _frame(self, Size number)
    cdef bytes _checked_frame(self, Size number)
    cdef bytes _joined_blocks(self, Size first, Size last)
    cdef bytes _block(self, Size number, BlockCache cache)
