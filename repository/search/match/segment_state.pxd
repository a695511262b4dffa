cimport cython
from repository.codec.columns cimport live_bytes
from repository.native cimport *
from repository.search.match.cursors cimport ProfileSet
from repository.search.match.forms cimport Vocabulary
from repository.search.match.memo cimport cached
from repository.search.match.page_keys cimport PageKeys
from repository.segment.table cimport PageTable

@cython.final
cdef class SegmentStats:
    cdef bytes live
    cdef readonly Size pages, length
    cdef dict frequencies
    cdef list removals
    cdef Size removed

@cython.final
cdef class SegmentState:
    cdef Vocabulary vocabulary
    cdef SegmentStats stats
    cdef PageTable table
    cdef list profiles
    cdef PageKeys keys
    cdef ProfileSet errors
