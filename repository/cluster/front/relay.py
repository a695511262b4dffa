"""Carries the console's questions and the gateways' answers between front ends. No stream keeps these subjects."""

from contextlib import suppress
from functools import partial

from google.protobuf.message import DecodeError
from nats.aio.msg import Msg

from repository.api.questions import QuestionBoard
from repository.cluster.transport.bus import Bus
from repository.errors import UnavailableError
from repository.rpc.v1.ingest_pb2 import Answer, Question

_SUBJECTS: dict[type[Question | Answer], str] = {Question: "_CONSOLE.question", Answer: "_CONSOLE.answer"}


class QuestionRelay:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self.board = QuestionBoard(lambda news: bus.post(self._publish(news)))

    async def start(self) -> None:
        for kind, subject in _SUBJECTS.items():
            await self._bus.connection.subscribe(subject, partial(self._receive, kind))

    async def _publish(self, news: Question | Answer) -> None:
        with suppress(UnavailableError):
            await self._bus.publish(_SUBJECTS[type(news)], news.SerializeToString())

    async def _receive(self, kind: type[Question | Answer], message: Msg) -> None:
        with suppress(DecodeError):
            self.board.hear(kind.FromString(message.data))
