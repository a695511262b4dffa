from repository.native cimport *

cdef bint _is_own(page, u64 digest) except -1
