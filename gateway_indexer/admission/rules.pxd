from gateway_indexer.admission.case cimport Case


cpdef first_refusal(tuple rules, Case case, known)
