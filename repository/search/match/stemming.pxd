cimport cython
from repository.codec.interner cimport mix
from repository.codec.memory cimport Arena
from repository.native cimport *

cdef struct KnownStem:
    u64 name
    u64 digest

cdef KnownStem* _known

@cython.final
cdef class Language:
    cdef str _code
    cdef object _stem
    cdef u64 _salt
    cdef Analysis _last
    cdef Analysis analyse(self, str term)
    cdef u64 digest(self, Bytes term, Size size, u64 term_hash) except? 0

@cython.final
cdef class Analysis:
    cdef str term
    cdef u64 digest
    cdef list roots

cdef Language language_for(str code)
