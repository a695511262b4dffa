# cython: boundscheck=True, wraparound=False, nonecheck=True, binding=False
"""A request with its final response: what every source hands to admission."""

import cython

Headers = dict[str, str]
"""Lower-case names to values read as Latin-1. Repeated fields are joined with ", ", and cookies with "; "."""

_FIELD_OVERHEAD = 128


@cython.no_gc
@cython.cclass
class Exchange:
    def __init__(
        self,
        time: int,
        client: bytes,
        server: bytes,
        method: str,
        url: str,
        request_headers: Headers,
        status: int,
        response_headers: Headers,
        media_type: str | None,
        body: bytes | None = None,
        body_size: int = 0,
        body_fault: str | None = None,
        logged_in: bool = False,
        history_lost: bool = False,
        proxied_client: bytes | None = None,
        proxied_tls: bool = False,
        server_port: int = 0,
        tls: bool = False,
    ) -> None:
        self.time = time
        """Capture time of the response's head, in microseconds since 1970."""
        self.client = client
        """The packed address, 4 or 16 bytes, as is `server`."""
        self.server = server
        self.method = method
        self.url = url
        """Scheme, host and target as they were on the wire, not normalised. Bytes past ASCII are percent-encoded."""
        self.request_headers = request_headers
        self.status = status
        self.response_headers = response_headers
        self.media_type = media_type
        """From `Content-Type`, in lower case and without parameters."""
        self.body = body
        """Without chunking but still content-coded. None unless it was wanted and is whole."""
        self.body_size = body_size
        """The bytes of body that the server sent, kept or not."""
        self.body_fault = body_fault
        """The stable name of the reason why a wanted body is missing."""
        self.logged_in = logged_in
        """The connection carried a client certificate, or an NTLM or Negotiate login before this request."""
        self.history_lost = history_lost
        """Something that the client sent earlier on this connection was not seen, so a login cannot be ruled out."""
        self.proxied_client = proxied_client
        """The client that a PROXY protocol header named. Anyone can send one: admission decides what to believe."""
        self.proxied_tls = proxied_tls
        """That header said that the client used TLS."""
        self.server_port = server_port
        self.tls = tls
        """We decrypted this connection. The scheme in `url` proves nothing: a target in proxy form names its own."""

    def __reduce__(self) -> tuple[type["Exchange"], tuple[object, ...]]:
        return Exchange, (
            *(self.time, self.client, self.server, self.method, self.url, self.request_headers),
            *(self.status, self.response_headers, self.media_type, self.body, self.body_size, self.body_fault),
            *(self.logged_in, self.history_lost, self.proxied_client, self.proxied_tls, self.server_port, self.tls),
        )

    @property
    def head_size(self) -> int:
        """About how much memory the URL and the headers take."""
        return len(self.url) + _footprint(self.request_headers) + _footprint(self.response_headers)


def _footprint(headers: Headers) -> cython.Py_ssize_t:
    footprint: cython.Py_ssize_t = 0
    name: str
    value: str
    for name, value in cython.cast(dict, headers).items():
        footprint += _FIELD_OVERHEAD + len(name) + len(value)
    return footprint
