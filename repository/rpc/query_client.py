"""Searching a server."""

from pathlib import Path

from repository.client import Client
from repository.query.model import Results, SearchRequest
from repository.rpc.channels import Connection
from repository.rpc.query_messages import request_message, results_from
from repository.rpc.v1.query_pb2 import SearchResponse

TIMEOUT_SECONDS = 30.0


class RemoteClient(Client):
    def __init__(self, address: str, credentials: Path | None = None) -> None:
        self._connection = Connection(address, credentials)
        self._search = self._connection.method("Query/Search", SearchResponse, TIMEOUT_SECONDS)

    def answer(self, request: SearchRequest) -> Results:
        return results_from(self._search(request_message(request)))

    def close(self) -> None:
        self._connection.close()
