from repository.codec.memory cimport View
from repository.native cimport *

cdef bytes _LENGTH_BYTES, _FIXED_BYTES
