# cython: boundscheck=True, wraparound=False, nonecheck=True, auto_pickle=False, binding=False
"""A request with its final response: what every source hands to admission."""

import cython

if not cython.compiled:
    from gateway_indexer.traffic.http.fields import Fields

Headers = dict[str, str]
"""A few fields that the gateway has chosen, to send or to pass on."""

_OVERHEAD = 512


@cython.no_gc
@cython.freelist(256)
@cython.cclass
class Exchange:
    def __init__(
        self,
        time: int,
        client: bytes,
        server: bytes,
        method: str,
        url: str,
        request_headers: Fields,
        status: int,
        response_headers: Fields,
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

    def head_size(self) -> cython.Py_ssize_t:
        """About how much memory it takes without its body."""
        return _OVERHEAD + len(self.url) + self.request_headers.capacity + self.response_headers.capacity
