"""A request with its final answer: what every source hands to admission."""

from dataclasses import dataclass

Headers = dict[str, str]
"""Lower-case names to values read as Latin-1. Repeated fields are joined with ", ", and cookies with "; "."""


@dataclass(slots=True)
class Exchange:
    time: int
    """Capture time of the answer's head, in microseconds since 1970."""
    client: bytes
    """The packed address, 4 or 16 bytes, as is `server`."""
    server: bytes
    method: str
    url: str
    """Scheme, host and target as they were on the wire, not normalised. Bytes past ASCII are percent-encoded."""
    request_headers: Headers
    status: int
    response_headers: Headers
    media_type: str | None
    """From `Content-Type`, in lower case and without parameters."""
    body: bytes | None = None
    """Without chunking but still content-coded. None unless it was wanted and is whole."""
    body_size: int = 0
    """The bytes of body that the server sent, kept or not."""
    body_fault: str | None = None
    """The stable name of the reason why a wanted body is missing."""
    logged_in: bool = False
    """The connection carried a client certificate, or an NTLM or Negotiate login before this request."""
    history_lost: bool = False
    """Something that the client sent earlier on this connection was not seen, so a login cannot be ruled out."""
    proxied_client: bytes | None = None
    """The client that a PROXY protocol header named. Anyone can send one: admission decides whether to believe it."""
    proxied_tls: bool = False
    """That header said that the client used TLS."""
    server_port: int = 0
    tls: bool = False
    """We decrypted this connection. The scheme in `url` proves nothing: a target in proxy form names its own."""
