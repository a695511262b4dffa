cimport cython
from repository.codec.bits cimport BitReader
from repository.codec.records cimport Records
from repository.native cimport *
from repository.search.present.excerpt cimport Excerpt
from repository.search.present.passages cimport Passages
from repository.search.present.texts cimport TextReader
from repository.segment.table cimport PageTable

cdef Passages _passages(segment, Size page)
