"""The repository on several machines: front ends and replicas, with NATS JetStream between them."""

from importlib.util import find_spec

from repository.errors import Error

if not find_spec("nats"):
    raise Error("a cluster needs the extra of that name: pip install 'gateway-indexer[cluster]'")
