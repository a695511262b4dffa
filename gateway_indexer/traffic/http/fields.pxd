cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from cpython.unicode cimport PyUnicode_1BYTE_DATA, PyUnicode_1BYTE_KIND, PyUnicode_KIND
from gateway_indexer.traffic.http.strings cimport StringPool
from repository.native cimport *

cdef frozenset _NO_NAMES
cdef StringPool _strings
cdef Size _SIZES_BYTES, _LONGEST_CACHED_TYPE

@cython.final
cdef class Fields:
    cdef Buffer records
    cdef Size size, capacity, _last
    cdef u64 _bits, _shared_bits

    @staticmethod
    cdef Fields of_records(const unsigned char* records, Size size)
    cdef reserve(self, Size size)
    cdef add(self, const unsigned char* name, u32 name_size, const unsigned char* value, u32 value_size)
    cdef add_text(self, str name, str value)
    cdef unfold(self, const unsigned char* line, Size size)
    cpdef bint has(self, str name) except -1
    cpdef str get(self, str name)
    cpdef bint equals(self, str name, str text, str prefix=*) except -1
    cpdef frozenset names_outside(self, frozenset[str] known)
    cpdef bint has_any(self, frozenset[str] names) except -1

    cdef void _take_record(self) noexcept
    cdef Size _find(self, str name, Size at) except -1
    cdef Size _next(self, Size at) noexcept
    cdef str _name(self, Size at)
    cdef str _value(self, Size at)

cdef Size _number(Bytes data) noexcept
cdef u64 _bit(Bytes name, Size size) noexcept
cdef u64 _bit_of(str name) except? 0
cdef bint _is_latin1(str text) except -1
cpdef str media_type_of(Fields fields)
