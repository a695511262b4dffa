from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from gateway_indexer.traffic.http.fields cimport Fields
from gateway_indexer.traffic.http.model cimport Exchange
from repository.native cimport Size, memcpy

cdef packed struct _Scalars:
    long long time, body_size
    Size request_size, response_size
    int status, server_port
    char logged_in, history_lost, proxied_tls, tls

cdef char* _put(char* at, const void* data, Size size) noexcept
