"""The Query service."""

import grpc
from google.protobuf.message import Message

from repository.calls import CALLS, MAX_SECONDS, Call, Reply, Request
from repository.client import Client
from repository.rpc.channels import PACKAGE
from repository.rpc.gate import Gate
from repository.rpc.mapping import Mapping
from repository.rpc.v1 import query_pb2


def query_service(client: Client, gate: Gate) -> grpc.GenericRpcHandler:
    def method(call: Call[Request, Reply]) -> "grpc.RpcMethodHandler[Message, Message]":
        requests, replies = Mapping(call.request, query_pb2), Mapping(call.reply, query_pb2)

        def handle(message: Message, seconds: float) -> Message:
            return replies.to_message(client.call(call, requests.from_message(message), min(seconds, MAX_SECONDS)))

        return gate.timed("search", requests.message_type, handle)

    return grpc.method_handlers_generic_handler(f"{PACKAGE}.Query", {call.method: method(call) for call in CALLS})
