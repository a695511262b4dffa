cimport cython
from repository.codec.bits cimport BitReader, BitWriter
from repository.codec.interner cimport Interner, Strings
from repository.codec.memory cimport Arena, to_bytes
from repository.codec.sorting cimport Sortable, sort
from repository.native cimport *
from repository.text.dictionary cimport PageWords, TermDictionary
from repository.text.tokeniser cimport fold

cdef u32 CASE_BITS
cdef Size IMPLIED_SEPARATORS

cdef struct Table:
    Bytes joined
    Longs starts

@cython.final
cdef class SpellingWriter:
    cdef BitWriter tokens, choices, tables
    cdef TermDictionary _dictionary
    cdef Interner separators
    cdef Strings spellings, terms
    cdef Numbers term_of, _case_of
    cdef Arena _arena
    cdef int add_page(self, PageWords words) except -1 nogil
    cdef int finish(self, Numbers ranks) except -1 nogil
    cdef int _write_separators(self) except -1 nogil
    cdef int _write_listed(self, Numbers ranks) except -1 nogil
    cdef int _write_edits(self, Size spelling) except -1 nogil

@cython.final
cdef class SpellingReader:
    cdef BitReader _choices, _tables
    cdef Strings _terms, _separators, _listed
    cdef Numbers _first_listed
    cdef Arena _arena
    cdef BitWriter _scratch
    cdef int read_tables(self, Size text_size, bint has_edits) except -1 nogil
    cdef int spell(self, Longs tokens, Buffer text, PageWords words) except -1 nogil
    cdef inline Size _separator(self, u64 token) except -1 nogil
    cdef int _read_edits(self, Size number, Size limit) except -1 nogil
    cdef int _read_difference(self, Size term, Size limit) except -1 nogil
    cdef inline Size _copy(self, Table table, Size number, Buffer text, Size at, Size end) except -1 nogil

cdef Size _character_size(Bytes text, Size size) noexcept nogil
cdef Size _shared_character(Bytes word, Size size, Bytes term, Size term_size) noexcept nogil
cdef Table _table(Strings strings) noexcept nogil
cdef u32 _case(Bytes word, Size size, Bytes term, Size term_size) noexcept nogil
cdef u8 _upper(u8 byte) noexcept nogil
