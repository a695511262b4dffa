"""How jobs and results cross between processes: as MessagePack, each after its length.

Unlike a pickle, a result can be nothing but data, whatever a hostile document has done to its worker.
"""

import struct
from array import array
from typing import Any

from msgspec import DecodeError, msgpack

from gateway_indexer.config.hosts import Hosts
from gateway_indexer.extraction.jobs import Job, Result
from repository.wire.value_count import count_values

READY = b"\0"
"""What a worker sends first, once it has started. The gateway's first message holds its sites' names."""
LENGTH = struct.Struct("!I")
MAX_RESULT_VALUES = 1 << 21
"""Each becomes an object. The largest sitemap gives a fifth as many."""


def _from_array(numbers: "array[int]") -> tuple[str, memoryview]:
    return numbers.typecode, memoryview(numbers)


def _to_array(kind: type, parts: Any) -> "array[int]":
    return array(*parts)


_encoder = msgpack.Encoder(enc_hook=_from_array)
decode_hosts = msgpack.Decoder[Hosts | None](Hosts | None).decode
decode_job = msgpack.Decoder[Job](Job).decode
_decode_result = msgpack.Decoder[Result | str](Result | str, dec_hook=_to_array).decode


def decode_result(data: memoryview) -> Result | str:
    """Raises `DecodeError` for anything else."""
    if count_values(data) > MAX_RESULT_VALUES:
        raise DecodeError("too many values")
    try:
        result: Result | str = _decode_result(data)
    except (OverflowError, RecursionError) as error:  # An array's parts have no declared type.
        raise DecodeError("not an array") from error
    return result


def encode(message: Hosts | Job | Result | str | None) -> bytes:
    data = _encoder.encode(message)
    return LENGTH.pack(len(data)) + data
