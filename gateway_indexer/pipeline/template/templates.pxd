cimport cython
from gateway_indexer.admission.observation cimport PageAddress
from gateway_indexer.pipeline.template.sample cimport Sampler
from gateway_indexer.state.site_state cimport SiteState
from repository.codec.memory cimport to_bytes
from repository.text.layout cimport Layout, count_lines

@cython.final
cdef class Templates:
    cdef SiteState _state
    cdef object _batcher, _sent
    cdef readonly dict _samplers
    cdef dict _awaited, _sweeps
    cdef set _listings
    cdef Py_ssize_t _cached_slots, _awaited_count
    cdef tuple _read(self, PageAddress address, content, page, old, bint learns)
    cdef _await_sources(self, key, blocks)
    cdef bint _is_home(self, PageAddress address) except -1
    cdef Sampler _sampler(self, str host)

cdef tuple _select(blocks, Sampler sampler, bint is_home)
cdef _root_key(PageAddress address)
