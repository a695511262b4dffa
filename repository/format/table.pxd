cimport cython
from repository.format.columns cimport Column
from repository.format.file cimport File
from repository.format.memory cimport to_bytes
from repository.native cimport *

@cython.final
cdef class Blobs:
    cdef readonly Column starts
    cdef File _file
    cdef Size _offset
    cdef Bytes locate(self, Size page, Size* size) except NULL nogil
    cpdef bytes get(self, Size page)

@cython.final
cdef class PageTable:
    cdef readonly Blobs urls, titles, passages
    cdef readonly Column keys, profiles, title_words, text_words, canonicals, title_hashes
    cdef Column _seen_at, _modified_at, _signature_low, _signature_high
    cdef u64 date(self, Size page) except? 0xFFFFFFFFFFFFFFFF nogil
    cdef object signature(self, Size page)
