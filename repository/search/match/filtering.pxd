cimport cython
from repository.search.match.conditions cimport (
    AndCondition, Condition, HasPhrase, HasProfile, HasWord, InSection, IsDated, NotCondition, OrCondition
)
from repository.search.match.cursors cimport Cursor, ProfileSet, union
from repository.search.match.lexicon cimport UNSCORED, Lexicon
from repository.search.match.memo cimport cached
from repository.search.match.words cimport QueryWord, QueryWords

cpdef Condition condition_of(query, Lexicon lexicon, QueryWords words, dict[object, Cursor] ready, bint broad=*)
cdef Condition _phrase(phrase, Lexicon lexicon, QueryWords words, dict[object, Cursor] ready, bint broad)
