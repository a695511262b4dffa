from repository.query.candidate cimport Candidate
