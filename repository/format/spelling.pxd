cimport cython
from repository.format.bits cimport Reader, Writer
from repository.format.interner cimport Interner, Strings
from repository.format.memory cimport Arena
from repository.native cimport *
from repository.text.tokeniser cimport fold

cdef u32 LOWER, CAPITALISED, UPPER, LISTED, CASE_BITS, NO_SEPARATOR, SPACE

@cython.final
cdef class SpellingWriter:
    cdef Writer styles, choices, tables
    cdef Interner spellings, terms, _separators
    cdef Numbers term_of, order, _case_of, _single_bytes
    cdef Arena _arena
    cdef Size separator(self, Bytes text, Size size) except -1 nogil
    cdef int fold_spellings(self) except -1 nogil
    cdef int write_word(self, u32 separator, u32 spelling) except -1 nogil
    cdef int write_end(self, u32 separator) except -1 nogil
    cdef int _write_tables(self) except -1 nogil
    cdef int _write_difference(self, Size spelling) except -1 nogil

@cython.final
cdef class SpellingReader:
    cdef Reader _styles, _choices, _tables
    cdef Strings _terms, _separators, _listed
    cdef Numbers _first_listed
    cdef Arena _arena
    cdef Writer _scratch
    cdef int read_tables(self, Size text_size) except -1 nogil
    cdef int spell(self, Numbers terms, Size words, Buffer text, Size size, Numbers starts, Numbers ends) except -1 nogil
    cdef int _read_difference(self, Size term, Size limit) except -1 nogil
    cdef inline Size _copy(self, Strings strings, Size number, Buffer text, Size at, Size end) except -1 nogil

cdef u32 _case(Bytes word, Size size, Bytes term, Size term_size) noexcept nogil
cdef u8 _upper(u8 byte) noexcept nogil
