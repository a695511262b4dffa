cimport cython


@cython.final
cdef class Upkeep:
    cdef object _writer, _batcher, _commits, _news
    cdef readonly object sweeps
    cdef readonly long long now
    cdef long long _released_at
    cdef bint _is_live

    cpdef pass_time(self, long long now)
