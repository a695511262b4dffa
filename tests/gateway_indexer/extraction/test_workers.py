"""Whatever a document does to its worker, it costs that document alone."""

import signal
import subprocess
from contextlib import closing

import pytest
from msgspec import DecodeError, Raw, msgpack

from gateway_indexer.extraction import worker
from gateway_indexer.extraction.jobs import PageJob
from gateway_indexer.extraction.links import LinkKeys
from gateway_indexer.extraction.messages import LENGTH, MAX_RESULT_VALUES, decode_result, encode
from gateway_indexer.extraction.nonces import Nonces
from gateway_indexer.extraction.workers import Workers
from rigs.processes import wait_for

# The real worker, but a body of "spoil:" and some bytes makes it write those before its result.
SPOILABLE = """
import os, runpy
from gateway_indexer.extraction import extract
read = extract.read_document
def spoilt(media_type, headers, body, *rest):
    if body.startswith(b"spoil:"):
        os.write(1, body[6:])
    return read(media_type, headers, body, *rest)
extract.read_document = spoilt
runpy.run_module("gateway_indexer.extraction.worker", run_name="__main__")
"""


def job(body):
    return PageJob("http://a.test/", "text/html", {}, "", body, 0)


def framed(message):
    return LENGTH.pack(len(message)) + message


@pytest.mark.parametrize(
    "damage",
    [b"Warning: a library's chatter\n", framed(b""), framed(b"\xa1\xff"), framed(encode(job(b""))[LENGTH.size :])],
    ids=["no length", "empty", "not UTF-8", "no result"],
)
def test_a_damaged_result_fails_its_own_job_only(damage, monkeypatch):
    popen = subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda command, **options: popen([command[0], "-c", SPOILABLE], **options))
    with closing(Workers(1)) as workers:
        tasks = [workers.submit(job(body)) for body in (b"before", b"spoil:" + damage, b"after")]
        wait_for(lambda: workers.pump(0.05) or tasks[-1].result, "the results")
        before, spoilt, after = map(workers.claim, tasks)
    assert (before.content.text.strip(), spoilt, after.content.text.strip()) == (b"before", "reader_failed", b"after")


@pytest.mark.parametrize(
    ("links", "urls"),
    [(["Q", b""], MAX_RESULT_VALUES), (["B", [256]], 0), (Raw(b"\x91" * 100_000 + b"\0"), 0)],
    ids=["too many values", "a number too large", "nested too deep"],
)
def test_a_result_that_cannot_be_held_counts_as_damaged(links, urls):
    with pytest.raises(DecodeError):
        decode_result(memoryview(msgpack.encode(["LinksOnly", "noindex", links, [""] * urls])))


def test_a_slow_job_leaves_no_timer_running_that_could_end_the_next(monkeypatch):
    monkeypatch.setattr(signal, "alarm", lambda seconds: 0)  # The test runner may need that one.
    worker._run(job(b"words"), LinkKeys(None), Nonces())
    assert signal.setitimer(signal.ITIMER_PROF, 0) == (0, 0)
