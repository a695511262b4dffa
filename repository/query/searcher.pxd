from repository.query.candidate cimport Candidate
from repository.query.lexicon cimport Lexicon
