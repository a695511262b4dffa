"""A body is left unparsed only where parsing it would show nothing new."""

import gzip
import re
from random import Random

import pytest

from gateway_indexer.extraction import nonces, worker
from gateway_indexer.extraction.jobs import PageJob
from gateway_indexer.extraction.links import LinkKeys
from gateway_indexer.extraction.nonces import Nonces, changed_tokens
from repository.model import page_key
from tests.gateway_indexer.pipeline.rig import SITE, Rig, exchange


def page(nonce, room="12", robots="all", took="7"):
    head = f'<meta name=robots content="{robots}"><script nonce="{nonce}">took={took}</script>'
    return f"<title>Rooms</title>{head}<p>We meet in room {room}."


class Reader:
    """One worker's memory, and a gateway that knows what it was last told."""

    def __init__(self):
        self.nonces, self.known = Nonces(), 0

    def parses(self, body, url="http://a.test/", **headers):
        job = PageJob(url, "text/html", headers, "gzip", gzip.compress(body.encode()), 0, known_content_hash=self.known)
        result = worker._read_page(job, LinkKeys(None), self.nonces)
        self.known = getattr(result, "content_hash", 0)
        return getattr(result, "content", True) is not None


@pytest.fixture
def taught():
    reader = Reader()
    assert [reader.parses(page(nonce)) for nonce in ("a1", "b2", "c3")] == [True, True, False]
    return reader


def test_a_nonce_may_change_its_length_and_each_is_learned_by_itself(taught):
    assert not taught.parses(page("Zm9v+/_-.9"))
    assert taught.parses(page("d4", took="123"))
    assert not taught.parses(page("e5", took="45"))


@pytest.mark.parametrize(
    "body", [page("d4", room="13"), page("d4", robots="noindex"), page('d4"></script>'), page("none"), page("d4") + "!"]
)
def test_any_other_change_is_parsed(taught, body):
    assert taught.parses(body)


def test_a_number_in_the_text_never_becomes_a_nonce(taught):
    assert all(taught.parses(page("a1", room=str(room))) for room in range(20, 25))


def test_a_keyword_never_becomes_a_nonce(taught):
    assert all(taught.parses(page("a1", robots=robots)) for robots in ("index", "follow", "all", "nosnippet"))


def test_a_zero_is_no_nonce(taught):
    parsed = [taught.parses(page("a1", robots=f"max-snippet:{most}")) for most in (50, 60, 70, 0)]
    assert parsed == [True, True, False, True]


def test_other_headers_or_another_known_version_have_it_parsed(taught):
    taught.known += 1
    assert taught.parses(page("d4"))
    assert taught.parses(page("e5"), **{"x-robots-tag": "nosnippet"})


def test_trust_runs_out_and_the_nonces_stay_known(taught, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(nonces, "TRUSTED_SECONDS", 0)
        assert taught.parses(page("d4"))
    assert not taught.parses(page("e5"))


def test_the_pages_that_were_read_longest_ago_are_forgotten(taught, monkeypatch):
    monkeypatch.setattr(nonces, "MAX_REMEMBERED_BYTES", 40_000)
    for number in range(20):
        taught.parses(page("a1"), f"http://a.test/{number}")
    assert taught.parses(page("d4"))


def test_changed_tokens_agree_with_splitting_both_bodies():
    random, pieces = Random(1), [b"a", b"1", b"-", b" ", b"<", b"=", b"\0", b"\xc3", b"long0token"]
    outcomes = set()
    for _ in range(3000):
        old = random.choices(pieces, k=random.randrange(12))
        new = [random.choice(pieces[:3]) if random.random() < 0.2 else piece for piece in old]
        before, after = b"".join(old), b"".join(new)
        parts = [re.split(rb"([\w+/.-]+)", body) for body in (before, after)]
        expected = None
        if parts[0][::2] == parts[1][::2]:
            differing = [at for at, (one, other) in enumerate(zip(*parts, strict=True)) if one != other]
            if all(re.search(rb"[1-9]", body[at]) for at in differing for body in parts):
                expected = {len(b"".join(parts[0][:at])) for at in differing}
        assert changed_tokens(before, after) == expected, (before, after)
        outcomes.add(None if expected is None else len(expected))
    assert outcomes >= {None, 0, 1, 2}


def test_an_edit_among_the_nonces_reaches_the_index():
    with Rig() as rig:
        verdicts = [rig.verdict("/", page(f"n{visit}", room="12" if visit < 5 else "13")) for visit in range(9)]
        assert verdicts == ["indexed", *["unchanged"] * 4, "indexed", *["unchanged"] * 3]
        assert rig.index() == {f"{SITE}/": "Rooms\nWe meet in room 13."}


def test_a_body_that_was_not_parsed_leaves_its_validators_unknown():
    """Or a 304 would go on confirming the old version, where a token matters for some of its values."""
    with Rig() as rig:
        for visit, snippet in enumerate((160, 150, 140)):
            rig.verdict("/", page("a1", robots=f"max-snippet:{snippet}"), answer={"etag": str(visit)})
        assert rig.verdicts == ["indexed", "unchanged", "unchanged"]
        assert rig.state.entry(page_key(f"{SITE}/")).etag == "1"


def test_a_page_whose_hashes_were_wiped_while_a_worker_had_it_is_parsed():
    with Rig() as rig:
        for nonce in ("a1", "b2"):
            rig.verdict("/", page(nonce))
        queued = rig.pipeline.intake.screen(*rig.pipeline.intake.observe([exchange("/", page("c3"))], rig.now))
        queued.observation.exchange.time = rig.now + 1
        rig.pipeline.queue.add(queued)
        entry = rig.state.ledger.edit(page_key(f"{SITE}/"))
        entry.coded_hash = entry.body_hash = entry.content_hash = 0
        rig.pipeline.flush()
        assert entry.content_hash


def test_a_large_body_reads_the_same_and_keeps_only_its_own_nonces(taught, monkeypatch):
    body = ("<title>Été</title>" + "<p>睡蓮 <a href=/b>and more</a>" * 2000).encode()
    job = PageJob("http://a.test/long", "text/html", {"content-type": "text/html; charset=utf-8"}, "", body, 0)
    usual = worker._read_page(job, LinkKeys(None), Nonces())
    monkeypatch.setattr(worker, "_LARGE_BODY_BYTES", 0)
    assert worker._read_page(job, LinkKeys(None), taught.nonces) == usual
    assert [taught.parses(page(nonce)) for nonce in ("d4", "e5", "f6")] == [True, True, False]
