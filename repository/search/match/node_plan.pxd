cimport cython
from repository.codec.memory cimport Arena
from repository.native cimport *
from repository.search.match.cursors cimport Occurrences
from repository.search.match.lexicon cimport UNSCORED
from repository.search.match.words cimport QueryWord, QueryWords

cdef struct WordState:
    void* cursor
    double weight
    double score
    Size before
    Size after
    Size last_position
    double closeness
    bint required
    bint near
    bint in_phrase
    bint in_opening
    bint in_title
    bint in_heading

@cython.final
cdef class NodePlan:
    cdef object plan, condition
    cdef QueryWords known
    cdef list[QueryWord] words
    cdef WordState* states
    cdef Occurrences occurrences
    cdef Arena _arena
    cdef Size count, count_to
    cdef u64 title_hash
    cdef double average, now
    cdef bint is_scored, needs_word, by_score, by_date
