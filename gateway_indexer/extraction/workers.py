"""Hands jobs to worker processes and collects their results, from one thread and without blocking it."""

from __future__ import annotations

import select
import socket
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec import DecodeError

from gateway_indexer.config.hosts import Hosts
from gateway_indexer.extraction.jobs import Job, Result
from gateway_indexer.extraction.messages import LENGTH, READY, decode_result, encode
from repository.errors import Error

MAX_JOBS_A_WORKER = 128
MAX_UNCLAIMED_BYTES = 8 << 20
"""No job starts while results of this size wait for their turn."""
MAX_RESULT_BYTES = 128 << 20
"""More than the largest body can give. A length past it is damage."""
_SOCKET_BUFFER_BYTES = 4 << 20
# To wake for each result would cost a tenth of what the job does, so behind long queues they are collected together.
_LONG_QUEUE = 32
_GATHER_SECONDS = 0.004
_SEVERAL_JOBS, _LONG_BODY_BYTES = 16, 128 << 10


@dataclass(slots=True)
class Task:
    job: Job
    result: Result | str | None = None
    """A string names the reason why there is no result."""
    size: int = 0


class _Worker:
    def __init__(self) -> None:
        self.socket, theirs = socket.socketpair()
        with theirs:
            for end in (self.socket, theirs):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BUFFER_BYTES)
            # A fresh interpreter holds no packets, keys or channels. A traceback could quote a page, so none is shown.
            self._process = subprocess.Popen(
                [sys.executable, "-m", "gateway_indexer.extraction.worker"],
                cwd=Path(__file__).parents[2],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.DEVNULL,
            )
        self.socket.setblocking(False)
        self.tasks: deque[Task] = deque()
        self.outgoing = bytearray()
        self.has_started = self.was_used = self.knows_hosts = False
        self._incoming = bytearray()

    @property
    def load(self) -> int:
        """In jobs. Starting takes as long as many."""
        return len(self.tasks) + (0 if self.has_started else _LONG_QUEUE)

    @property
    def needs_help(self) -> bool:
        """Whether its jobs may take as long as starting another worker does."""
        return len(self.tasks) >= _SEVERAL_JOBS or sum(len(task.job.body) for task in self.tasks) >= _LONG_BODY_BYTES

    def assign(self, task: Task, hosts: Hosts | None) -> None:
        if not self.knows_hosts:
            self.outgoing += encode(hosts)
        self.was_used = self.knows_hosts = True
        self.tasks.append(task)
        self.outgoing += encode(task.job)

    def send(self) -> None:
        try:
            del self.outgoing[: self.socket.send(self.outgoing)]
        except BlockingIOError:
            pass
        except ConnectionError:  # `receive` reports the death, after any results that came before it.
            self.outgoing.clear()

    def receive(self) -> Iterator[int]:
        """Fill in the results that have arrived, and give their sizes.

        Raises `EOFError` if the worker has died, and `DecodeError` if it says anything else than results.
        """
        try:
            data = self.socket.recv(1 << 18)
        except ConnectionError:
            data = b""
        if not data:
            raise EOFError
        self._incoming += data if self.has_started else data.removeprefix(READY)
        self.has_started = True
        at = 0
        while len(self._incoming) - at >= LENGTH.size:
            (size,) = LENGTH.unpack_from(self._incoming, at)
            if size > MAX_RESULT_BYTES or not self.tasks:
                raise DecodeError("not the length of a result")
            end = at + LENGTH.size + size
            if end > len(self._incoming):
                break
            result = decode_result(memoryview(self._incoming)[end - size : end])
            task = self.tasks.popleft()
            task.result, task.size, at = result, size, end
            yield size
        del self._incoming[:at]

    def stop(self) -> None:
        self.socket.close()
        self._process.kill()
        self._process.wait()


class Workers:
    """Processes start when there is work for them. A job that crashes one fails, and the rest go to its successor."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._hosts: Hosts | None = None
        self._workers: list[_Worker] = []
        self._backlog: deque[Task] = deque()
        self._unclaimed_bytes = 0

    def start(self) -> None:
        """Have them load the parsers while the caller loads the rest. It needs a core too, so the last starts later."""
        self._workers += [_Worker() for _ in range(max(self._count - 1, 1) - len(self._workers))]

    def submit(self, job: Job) -> Task:
        task = Task(job)
        self._backlog.append(task)
        return task

    def submit_now(self, job: Job) -> Task:
        """Start a job that others wait behind, whatever the limits."""
        task = Task(job)
        self._worker_for(task.job).assign(task, self._hosts)
        return task

    def claim(self, task: Task) -> Result | str | None:
        """The result, if it has arrived."""
        self._unclaimed_bytes -= task.size
        task.size = 0
        return task.result

    def rename(self, hosts: Hosts | None) -> None:
        """Have links judged by other names, from the next job that starts."""
        if hosts != self._hosts and any(worker.knows_hosts for worker in self._workers):
            unfinished = [task for worker in self._workers for task in worker.tasks]
            self.close()
            self._backlog.extendleft(reversed(unfinished))
        self._hosts = hosts

    @property
    def has_unsent_jobs(self) -> bool:
        return any(worker.outgoing for worker in self._workers)

    def retire_idle(self) -> None:
        """End the workers that have had no job since the last call, and with them the memory that they hold."""
        for worker in list(self._workers):
            if not (worker.tasks or worker.was_used):
                self._workers.remove(worker)
                worker.stop()
            worker.was_used = False

    def filenos(self) -> list[int]:
        """What becomes readable when there is a result to collect."""
        return [worker.socket.fileno() for worker in self._workers]

    def pump(self, timeout: float = 0.0) -> None:
        """Move jobs and results along, waiting up to `timeout` seconds for a worker to have something to say."""
        self._dispatch()
        if timeout and self._workers and min(len(worker.tasks) for worker in self._workers) >= _LONG_QUEUE:
            time.sleep(_GATHER_SECONDS)
        poll = select.poll()
        for worker in self._workers:
            poll.register(worker.socket, select.POLLIN | (select.POLLOUT if worker.outgoing else 0))
        events = dict(poll.poll(timeout * 1000))
        for worker in list(self._workers):
            if events.get(worker.socket.fileno(), 0) & ~select.POLLOUT:
                try:
                    for size in worker.receive():
                        self._unclaimed_bytes += size
                except (EOFError, DecodeError):
                    self._recover_from(worker)
        self._dispatch()

    def close(self) -> None:
        while self._workers:
            self._workers.pop().stop()

    def _dispatch(self) -> None:
        while self._backlog and self._unclaimed_bytes < MAX_UNCLAIMED_BYTES:
            worker = self._worker_for(self._backlog[0].job)
            if len(worker.tasks) >= MAX_JOBS_A_WORKER or len(worker.outgoing) > _SOCKET_BUFFER_BYTES:
                break
            worker.assign(self._backlog.popleft(), self._hosts)
        for worker in self._workers:
            if worker.outgoing:
                worker.send()

    def _worker_for(self, job: Job) -> _Worker:
        """A worker remembers a page's nonces, so each page has its usual one. It is passed over if it lags."""
        if len(self._workers) < self._count and all(worker.needs_help for worker in self._workers):
            self._workers.append(_Worker())
        usual = hash(job.url) % len(self._workers)
        loads = [worker.load for worker in self._workers]
        least = min(loads)
        return self._workers[usual if loads[usual] <= min(2 * least, MAX_JOBS_A_WORKER - 1) else loads.index(least)]

    def _recover_from(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        worker.stop()
        if not worker.has_started:
            raise Error(f"cannot start a worker; for the cause, run {sys.executable} -m {__package__}.worker")
        if worker.tasks:
            worker.tasks.popleft().result = "reader_failed"
        for task in worker.tasks:
            self._worker_for(task.job).assign(task, self._hosts)
