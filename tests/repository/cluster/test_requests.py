"""Calls between a front end and a replica keep their values and types."""

import asyncio
from contextlib import suppress
from typing import get_type_hints

import msgpack
import pytest

from repository.cluster.front.queries import RemoteNode
from repository.cluster.shared import requests
from repository.cluster.transport import tasks
from repository.cluster.transport.encoding import decode_plan, encode, encode_plan
from repository.cluster.transport.rpc import decode_reply
from repository.errors import DeadlineError, UnavailableError
from repository.search.model import QueryError
from repository.search.parse.parser import parse
from repository.search.parse.syntax import words_of
from repository.search.plan.planner import make_plan
from repository.search.plan.statistics import GlobalStats
from repository.search.protocol import NodeSearcher
from repository.search.searcher import Searcher
from repository.search.snapshot import Snapshot


@pytest.mark.parametrize(
    "text", ["a", '(a OR "b c") -site:d.org after:2020-01-01 e*', "-(a b) title:(c OR -d) e-mail", "lang:fi", "-(-a) b"]
)
def test_a_plan_crosses_with_its_types(text):
    query = parse(text)
    plan = make_plan(query, query, GlobalStats([Searcher(Snapshot())], words_of(query)), "date", text)
    for each in (plan, plan._replace(condition=query)):
        assert repr(decode_plan(encode_plan(each))) == repr(each)


def test_each_method_of_a_node_has_a_request():
    methods = [name for name in vars(NodeSearcher) if not name.startswith("_")]
    assert len(requests.NodeQuery.__subclasses__()) == len(methods) - 1  # `top_hits` sends that of `top`.
    for name in methods:
        assert get_type_hints(getattr(RemoteNode, name)) == get_type_hints(getattr(NodeSearcher, name))


@pytest.mark.parametrize("value", ["\ud800", 1 << 64])
def test_what_cannot_cross_is_the_callers_fault(value):
    with pytest.raises(QueryError, match="past the limits, or is not valid Unicode"):
        encode(requests.GetRespellings(b"", value))


@pytest.mark.parametrize(
    ("reply", "error", "message"),
    [
        (("DeadlineError", "late"), DeadlineError, "late"),
        (("OSError", "full"), UnavailableError, "full"),
        (("", ["no", "number"]), UnavailableError, "another release"),
        ([msgpack.ExtType(0, b""), "tuple", "bug", "text"], UnavailableError, "another release"),
    ],
)
def test_only_a_replicas_own_failure_lets_another_be_tried(reply, error, message):
    with pytest.raises(error, match=message):
        decode_reply(requests.GetDigests(), msgpack.packb(reply))


def test_a_task_that_swallows_a_cancellation_is_ended_all_the_same(monkeypatch):
    monkeypatch.setattr(tasks, "CANCEL_AGAIN_SECONDS", 0.01)

    async def stubborn():
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        await asyncio.Event().wait()

    async def end():
        task = asyncio.create_task(stubborn())
        await asyncio.sleep(0)
        await tasks.end_tasks([task])
        return task.cancelled()

    assert asyncio.run(end())
