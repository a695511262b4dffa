from repository.native cimport *

cdef Size _english_words(bytes sample) noexcept
