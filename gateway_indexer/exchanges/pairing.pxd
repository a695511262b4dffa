cimport cython

from gateway_indexer.exchanges.body cimport Body
from gateway_indexer.exchanges.heads cimport Head
from gateway_indexer.exchanges.session cimport Session


@cython.final
@cython.no_gc
cdef class Request:
    cdef Head head
    cdef long long start, end, ack
    cdef bint follows_loss


@cython.final
@cython.no_gc
cdef class Pairing:
    cdef Session _session
    cdef list[Request] _pending
    cdef list[Body] _held
    cdef Py_ssize_t _pending_weight, _held_weight
    cdef bint abandoned, may_resume_requests
    cdef bint _in_step, _on_trial, _pipelined, _had_loss, _requests_missing, _unexplained_answer

    cdef void add_request(self, Request request, bint overlaps_answer)
    cdef void lose_requests(self)
    cdef void lose_answers(self, bint substantial)
    cdef bint expects_answer_at(self, long long offset)
    cdef Request pair(self, long long earliest, long long start, long long ack)
    cdef void finish(self, Body body)
    cdef void settle(self, bint complete)
    cpdef void release(self)
    cdef void abandon(self, str reason)
    cdef Py_ssize_t weight(self) noexcept

    cdef bint _find_step(self, long long earliest, long long start)
    cdef Request _pop(self)
    cdef void _withdraw(self)
