cimport cython
from repository.codec.bits cimport BitWriter
from repository.native cimport *
from repository.text.tokeniser cimport next_words

@cython.final
cdef class Excerpt:
    cdef BitWriter _memory
    cdef Bytes text
    cdef Numbers starts, ends
    cdef Size size, words
    cdef int open(self, Bytes text, Size size, Size most) except -1 nogil
    cdef Size characters(self, Size start, Size end) noexcept nogil
    cdef str decode(self, Size start, Size end)
