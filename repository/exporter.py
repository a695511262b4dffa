"""Where Prometheus finds either daemon's metrics."""

from prometheus_client import CollectorRegistry, start_http_server

from repository.addresses import Address
from repository.errors import Error


def offer_metrics(registry: CollectorRegistry, address: Address) -> Address:
    """Serves them from a thread until the process ends. Gives the address, with the port that was taken."""
    try:
        http, _ = start_http_server(address.port, address.host, registry)
    except OSError as error:
        raise Error(f"cannot offer metrics on {address}: {error.strerror}") from error
    return address._replace(port=http.server_port)
