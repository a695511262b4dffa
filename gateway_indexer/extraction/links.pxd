cimport cython
from libc.string cimport memchr
from repository.codec.bits cimport BitWriter
from repository.codec.interner cimport Interner
from repository.codec.memory cimport to_bytes
from repository.native cimport *

cdef extern from "Python.h":
    bint Py_ISALNUM(u8 byte)
    bint Py_ISALPHA(u8 byte)

cdef class LinkKeys:
    cdef readonly object hosts
    cdef Interner _names
    cdef BitWriter _keys, _name
    cdef dict _origins
    cdef _look_up(self, str authority, str base, bytes href, str name)
    cdef _key(self, str authority, str url)
    cdef _key_of(self, str url)

cdef class LinkUrls(LinkKeys):
    cdef dict _urls
    cdef _key_of(self, str url)

@cython.final
cdef class _Base:
    cdef bytes _url
    cdef Size _root, _folder
    cdef int name_link(self, Bytes href, Size size, BitWriter name) except -1

cdef bint _is_absolute(Bytes href, Size size) noexcept
cdef u8 _first_delimiter(Bytes href) noexcept
cdef bint _starts_with(Bytes text, Size size, bytes prefix) noexcept
