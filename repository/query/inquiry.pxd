cimport cython
from repository.format.columns cimport Column
from repository.format.table cimport PageTable
from repository.native cimport *
from repository.query.candidate cimport Candidate
from repository.query.cursors cimport Cursor
from repository.query.scoring cimport Evidence, Standing, link_lift
from repository.query.snippets cimport Prose, show_snippet, show_title

cdef u64 _HASH_FACTOR

@cython.final
cdef class Inquiry:
    cdef readonly object plan
    cdef object _lexicon, _segment
    cdef PageTable _table
    cdef Evidence _evidence
    cdef Standing _standing
    cdef Column _linked_keys, _ranks
    cdef u64 _lacking(self, Size page) except? 1
    cdef double _popularity(self, u64 key) except -1
    cdef list _explain(self, Size page, bint reranked)
