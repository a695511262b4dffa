"""The sink for a repository that is reached by gRPC."""

import threading
from pathlib import Path
from queue import SimpleQueue

from repository.addresses import Address
from repository.errors import Error
from repository.rpc.channels import Channel, Servers
from repository.rpc.v1.ingest_pb2 import Delivery, Receipt


class _Stream:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.deliveries: SimpleQueue[Delivery | None] = SimpleQueue()
        self.receipts = channel.stream("Ingest/Deliver", Receipt, iter(self.deliveries.get, None))


class RemoteSink:
    """Keeps one stream open. After a failure it connects anew, to any address, and reads its credentials again."""

    def __init__(self, addresses: str, credentials: Path | None = None) -> None:
        self._servers, self._credentials = Servers(addresses), credentials
        self._stream: _Stream | None = None
        self._lock = threading.Lock()
        self._closed = False

    def deliver(self, delivery: Delivery) -> Receipt:
        return self._servers.first_to_answer(lambda address: self._deliver(address, delivery))

    def _deliver(self, address: Address, delivery: Delivery) -> Receipt:
        with self._lock:
            if self._closed:
                raise Error(f"the stream to {address} is closed")
            if not self._stream:
                self._stream = _Stream(Channel(address, self._credentials, impatient=len(self._servers.all) > 1))
            stream = self._stream
        stream.deliveries.put(delivery)
        try:
            for receipt in stream.receipts:
                return receipt
            raise Error(f"the repository at {address} ended the stream")
        except Error:
            self._disconnect()
            raise

    def close(self) -> None:
        self._closed = True
        self._disconnect()

    def _disconnect(self) -> None:
        with self._lock:
            if self._stream:
                self._stream.deliveries.put(None)
                self._stream.channel.close()
            self._stream = None
