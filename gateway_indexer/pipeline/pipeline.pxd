cimport cython

from gateway_indexer.admission.case cimport Case, Cases
from gateway_indexer.exchanges.model cimport Exchange
from gateway_indexer.pipeline.judge cimport Judge, Turn
from gateway_indexer.pipeline.publisher cimport Publisher
from gateway_indexer.pipeline.tally cimport Tally


@cython.final
cdef class Pipeline:
    cdef readonly object db, learned, workers, site_files, _batcher, _sweeps, _errands, _line
    cdef readonly Tally tally
    cdef readonly Cases cases
    cdef object _ranges, _commits
    cdef Publisher _publisher
    cdef Judge _judge
    cdef bint _is_live
    cdef long long _line_bytes, _released_at, _retired_at

    cdef _enter(self, Case case)
    cdef _join_line(self, Turn turn)
    cdef bint _settle(self, Turn turn) except -1
