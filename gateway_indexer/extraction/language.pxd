from repository.native cimport *

cdef Size _STRETCHES

cdef Size _english_words(bytes sample) noexcept
cdef bytes _sample(bytes text, Size stretch)
