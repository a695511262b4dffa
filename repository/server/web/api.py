"""The query calls as JSON. Parameters are the fields of a call's request, and the answer is its reply."""

import re
import time
from dataclasses import dataclass
from functools import cache
from typing import TypeVar, cast

import msgspec

from repository.api.calls import MAX_SECONDS, Call, Reply, Request
from repository.api.client import Client
from repository.search.model import QueryError
from repository.server.web.messages import HttpRequest, HttpResponse

JSON = "application/json"
SHORT_NAMES = {"query": "q"}

_T = TypeVar("_T")
# JSON leaves these control characters as they are, and a terminal may obey them.
_C1_CONTROL = re.compile(rb"\xc2([\x80-\x9f])")


@dataclass(slots=True)
class Failure:
    """Why there is no answer. The code is the one that gRPC would give."""

    code: str
    message: str


def answer_call(client: Client, call: Call[Request, Reply], request: HttpRequest) -> HttpResponse:
    parameters = request.parameters.copy()
    timeout = _timeout(parameters.pop("timeout")) if "timeout" in parameters else MAX_SECONDS
    return json_response(client.call(call, read_parameters(parameters, call.request), seconds_left(request, timeout)))


def read_parameters(parameters: dict[str, str], kind: type[_T]) -> _T:
    fields = _fields_by_parameter(cast(type, kind))
    if unknown := parameters.keys() - fields.keys():
        raise QueryError(f"there is no parameter {min(unknown)[:100]!r}")
    try:
        return msgspec.convert({fields[name]: value for name, value in parameters.items()}, kind, strict=False)
    except msgspec.ValidationError as error:
        raise QueryError(_explained(error)) from None


def seconds_left(request: HttpRequest, timeout: float = MAX_SECONDS) -> float:
    """The wait for a free thread counts too."""
    return min(request.arrived + timeout, request.inline_until) - time.monotonic()


def json_response(value: object, status: int = 200, media_type: str = JSON) -> HttpResponse:
    body = msgspec.json.encode(value)
    if b"\xc2" in body:  # Much quicker than the pattern.
        body = _C1_CONTROL.sub(lambda match: b"\\u00%02x" % ord(match[1]), body)
    return HttpResponse(body, media_type, status)


@cache
def _fields_by_parameter(kind: type) -> dict[str, str]:
    return {SHORT_NAMES.get(name, name): name for name in vars(kind)["__dataclass_fields__"]}


def _timeout(text: str) -> float:
    try:
        if float(text) > 0:
            return min(float(text), MAX_SECONDS)
    except ValueError:
        pass
    raise QueryError("the parameter timeout is not a positive number of seconds")


def _explained(error: msgspec.ValidationError) -> str:
    problem, _, name = str(error).rpartition(" - at `$.")
    if not problem:
        name = str(error).split("`")[1]
        return f"the parameter {SHORT_NAMES.get(name, name)} is missing"
    return f"the parameter {name.rstrip('`')} is not valid: {problem[:100].replace(', got `str`', '')}"
