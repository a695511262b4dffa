from repository.codec.memory cimport Arena, View, to_bytes
from repository.native cimport *

cdef u32 ANCHOR
