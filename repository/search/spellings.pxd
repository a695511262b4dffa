from repository.search.match.checker cimport Checker
from repository.search.match.lexicon cimport UNSCORED, Lexicon
from repository.search.match.memo cimport cached, remember
