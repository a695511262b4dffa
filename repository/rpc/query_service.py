"""The Query service."""

import grpc

from repository.client import Client
from repository.rpc.channels import PACKAGE
from repository.rpc.gate import Gate
from repository.rpc.query_messages import request_from, results_message
from repository.rpc.v1 import query_pb2 as pb


def query_service(client: Client, gate: Gate) -> grpc.GenericRpcHandler:
    def search(request: pb.SearchRequest) -> pb.SearchResponse:
        return results_message(client.answer(request_from(request)))

    methods = {"Search": gate.unary("search", pb.SearchRequest, search)}
    return grpc.method_handlers_generic_handler(f"{PACKAGE}.Query", methods)
