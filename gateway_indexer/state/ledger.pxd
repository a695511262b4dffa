cimport cython


@cython.final
cdef class Entry:
    cdef public str url, host, verdict, detail
    cdef public long long seen_at, decided_at, sent_at, edited_at, extractor, coded_hash, body_hash, content_hash
    cdef public str etag, last_modified
    cdef public bint is_broken, is_denied
    cdef public str tags, language
    cdef public bint is_withheld, is_published
    cdef public long long expires_at


@cython.final
cdef class Ledger:
    cdef readonly object pages
    cdef object _db
    cdef dict _cache, _changed, _sealed, _new, _sealed_new, _sealed_times, _names
    cdef set _edited
    cdef long long _rows
    cdef object _latest_key
    cdef Entry _latest
    cdef bint _is_latest_changed

    cpdef Entry get(self, key)
    cpdef Entry edit(self, key)
    cpdef Entry edit_times(self, key)
    cdef _clear_cache(self)
    cdef Entry _entry_from(self, key, list row)
