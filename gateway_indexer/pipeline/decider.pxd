cimport cython

from gateway_indexer.admission cimport sniffing
from gateway_indexer.admission.observation cimport Observation
from gateway_indexer.pipeline.change_detector cimport ChangeDetector, QueuedExchange
from gateway_indexer.pipeline.change_writer cimport ChangeWriter
from gateway_indexer.pipeline.refusals cimport Refusals
from gateway_indexer.pipeline.tally cimport Tally
from gateway_indexer.pipeline.upkeep cimport Upkeep
from gateway_indexer.pipeline.versions cimport Hashes
from gateway_indexer.state.site_state cimport SiteState


@cython.final
cdef class Decider:
    cdef object _workers, _batcher, _sites
    cdef SiteState _state
    cdef Upkeep _upkeep
    cdef ChangeDetector _detector
    cdef ChangeWriter _writer
    cdef Refusals _refusals
    cdef Tally _tally
    cdef bint _is_live

    cpdef bint settle(self, QueuedExchange queued) except -1
    cpdef bint says_nothing_new(self, QueuedExchange queued) except -1
    cpdef decide_out_of_turn(self, QueuedExchange queued)
    cpdef read_ahead(self, QueuedExchange queued)
    cdef bint _learn_about_site(self, Observation observation) except -1
    cdef _apply(self, QueuedExchange queued, result)
    cdef bint _is_stuck(self) except -1
