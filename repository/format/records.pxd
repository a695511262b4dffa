cimport cython
from repository.format.columns cimport Column
from repository.format.file cimport File
from repository.format.memory cimport to_bytes
from repository.native cimport *

@cython.final
cdef class Records:
    cdef readonly Column starts
    cdef Column _block_starts, _frames
    cdef File _file
    cdef Size _offset, _last_start
    cdef bytes _last_block
    cpdef bytes read(self, Size start, Size end)
    cpdef tuple bounds(self, Size page)
    cpdef tuple block_at(self, Size start)
    cdef bytes _decompress(self, bytes frame, Size size)
