from repository.native cimport *

cdef Size MAX_TERM_BYTES, ENTRY_BYTES
cdef u8 LETTER, MARK, SOLO
cdef u32 REPLACEMENT
cdef Bytes _tables[0x1100]

cdef Size next_words(Bytes text, Size at, Size end, Numbers starts, Numbers ends, Size most) except -1 nogil
cdef Size _ascii_words(Bytes text, Size at, Size end, Numbers starts, Numbers ends, Size most) noexcept nogil
cdef u64 _letter_bits(u64 eight) noexcept nogil
cdef u64 _within(u64 eight, u8 low, u8 high) noexcept nogil
cdef Size _next_word(Bytes text, Size at, Size end, Size* start) except -1 nogil
cdef Size fold(Bytes word, Size size, Buffer term) except -1 nogil
cdef Size fold_in_text(Bytes word, Size size, Size readable, Buffer term) except -1 nogil
cdef Size _sign_size(Bytes text, Size at, Size end) noexcept nogil
cdef bint _is_ascii_letter(u8 byte) noexcept nogil
cdef Bytes _read_character(Bytes text, Size* at, Size end) except NULL nogil
cdef int _load_table(u32 number) except -1 with gil
