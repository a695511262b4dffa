cimport cython
from repository.native cimport *
from repository.segment.table cimport Blobs

cdef struct Fingerprint:
    u64 key, canonical, title_hash, signature_low, signature_high, lacks

cdef struct ScoredPage:
    double order, first_score, score, boost
    bint reranked
    Size segment, page
    Fingerprint fingerprint

@cython.final
cdef class Candidate:
    cdef public double order, first_score, score, boost
    cdef str _url
    cdef Blobs urls
    cdef public bint reranked
    cdef public Size node, segment, page
    cdef public u64 key, canonical, title_hash, signature_low, signature_high, lacks

cdef Candidate candidate_of(ScoredPage* scored, Size node, Blobs urls)
