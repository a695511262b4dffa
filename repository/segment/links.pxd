from libc.math cimport log2
from repository.codec.bits cimport BitWriter
from repository.codec.columns cimport Column
from repository.native cimport *
from repository.segment.votes cimport count_vote, vote_for

cdef double _ANCHOR_STRENGTH
