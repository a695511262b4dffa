"""The sink for a repository that is reached by gRPC."""

import threading
from pathlib import Path
from queue import SimpleQueue

from repository.errors import Error
from repository.rpc.channels import Connection
from repository.rpc.v1.ingest_pb2 import Delivery, Receipt


class _Stream:
    def __init__(self, address: str, credentials: Path | None) -> None:
        self.connection = Connection(address, credentials)
        self.deliveries: SimpleQueue[Delivery | None] = SimpleQueue()
        self.receipts = self.connection.stream("Ingest/Deliver", Receipt, iter(self.deliveries.get, None))


class RemoteSink:
    """Keeps one stream open. After a failure it connects anew, and reads its credentials again."""

    def __init__(self, address: str, credentials: Path | None = None) -> None:
        self._address, self._credentials = address, credentials
        self._stream: _Stream | None = None
        self._lock = threading.Lock()
        self._closed = False

    def deliver(self, delivery: Delivery) -> Receipt:
        with self._lock:
            if self._closed:
                raise Error(f"the stream to {self._address} is closed")
            stream = self._stream = self._stream or _Stream(self._address, self._credentials)
        stream.deliveries.put(delivery)
        try:
            for receipt in stream.receipts:
                return receipt
            raise Error(f"the repository at {self._address} ended the stream")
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
                self._stream.connection.close()
            self._stream = None
