from repository.codec.interner cimport hash_bytes, mix
from repository.codec.memory cimport Arena, to_bytes
from repository.native cimport *
from repository.text.tokeniser cimport fold_in_text, next_words

ctypedef u32 Bounds[64]

cdef Size hash_words(Bytes text, Size size, Longs hashes, Size most) except -1 nogil
cdef u32 shingle(Longs words, Size size) noexcept nogil
