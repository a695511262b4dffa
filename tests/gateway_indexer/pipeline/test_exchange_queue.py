"""A live gateway decides some exchanges out of turn. The index must come out as it would in capture order."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway_indexer.pipeline import exchange_queue
from tests.gateway_indexer.pipeline.rig import SITE, Rig, configured, exchange, links, sitemap

PRIVATE = {"cache-control": "private"}
SAVE = {"path": "/admin/save", "method": "POST", "ask": {"cookie": "sessionid=1"}}
HOME = links("/a", "/b")


@pytest.fixture
def rig():
    with Rig(configured('refresh.view = "off"'), live=True) as rig:
        rig.verdict("/robots.txt", "", type="text/plain")
        assert [rig.verdict("/", HOME), rig.verdict("/a")] == ["indexed"] * 2
        yield rig


def feed(rig, *visits):
    block = [exchange(**each, time=rig.now + step) for step, each in enumerate(visits, 1)]
    rig.now += len(block)
    rig.pipeline.feed(block, rig.now)


def behind_a_new_page(rig, *others):
    feed(rig, {"path": "/b"}, *others)
    rig.pipeline.queue.empty()


def test_a_known_page_does_not_leave_for_a_mark_that_the_home_page_gained_first(rig):
    behind_a_new_page(rig, {"body": HOME + "<p>News", "answer": PRIVATE}, {"path": "/a", "answer": PRIVATE})
    assert rig.paths() == ["/", "/a", "/b"]


def test_a_known_page_does_not_list_a_draft_ahead_of_the_edit_that_replaced_it(rig):
    listing = {"path": "/a", "body": links("/draft")}
    rig.see("/draft", "Early words")
    rig.see(**listing, ask={"referer": f"{SITE}/draft"})
    rig.pipeline.queue.empty()
    behind_a_new_page(rig, SAVE, listing)
    assert rig.paths() == ["/", "/a", "/b"]


def test_robots_txt_counts_while_pages_are_shed(rig, monkeypatch):
    monkeypatch.setattr(exchange_queue, "MAX_QUEUE_BYTES", 1)
    behind_a_new_page(rig, {"path": "/robots.txt", "body": "User-agent: *\nDisallow: /a", "type": "text/plain"})
    assert rig.paths() == ["/", "/b"]


def test_an_edit_counts_while_pages_are_shed(rig, monkeypatch):
    monkeypatch.setattr(exchange_queue, "MAX_QUEUE_BYTES", 1)
    rig.see("/draft", "Early words")
    rig.pipeline.queue.empty()
    behind_a_new_page(rig, SAVE)
    rig.see("/a", links("/draft"))
    assert rig.paths() == ["/", "/a", "/b"]


def test_visits_to_a_page_that_is_being_read_are_charged_for_one_body(rig, monkeypatch):
    body = "<p>Many words." * 10_000
    monkeypatch.setattr(exchange_queue, "MAX_QUEUE_BYTES", 2 * len(body))
    feed(rig, *[{"path": "/b", "body": body}] * 10)
    rig.pipeline.queue.empty()
    assert rig.verdicts[-10:] == ["indexed"] + ["unchanged"] * 9


def test_visits_that_confirm_a_new_page_do_not_wait_for_the_next_new_page(rig):
    feed(rig, {"path": "/b"}, {"path": "/a", "body": "<p>Edited."}, {"path": "/b"})
    rig.pipeline.queue.empty()
    assert rig.verdicts[-3:] == ["indexed", "unchanged", "indexed"]


@settings(max_examples=8)
@given(st.randoms(use_true_random=True))
def test_the_index_is_as_if_each_exchange_had_been_decided_before_the_next(random):
    paths = ["/", "/a", "/b", "/c"]
    answers = [{"status": 404}, {"answer": PRIVATE}, {"type": "image/png", "body": None}]
    answers += [{"body": links(*random.sample(paths, 2)) + f"<p>Text {number}."} for number in range(2)] * 4
    visits = [{"path": random.choice(paths)} | random.choice(answers) for _ in range(30)]

    def index(blocks):
        with Rig(configured('refresh.view = "off"'), live=True) as rig:
            rig.verdict("/robots.txt", "", type="text/plain")
            for block in blocks:
                feed(rig, *block)
                rig.pipeline.queue.empty()
            return rig.index()

    assert index([visits]) == index([visit] for visit in visits)


@pytest.mark.parametrize("is_known", [True, False])
def test_a_marked_page_does_not_overtake_the_sitemap_that_drops_it(rig, is_known):
    def listing(path):
        return {"path": "/sitemap.xml", "body": sitemap(path), "type": "application/xml"}

    path = "/a" if is_known else "/b"
    rig.verdict(**listing(path))
    behind_a_new_page(rig, listing("/"), {"path": path, "answer": PRIVATE})
    assert path not in rig.paths()


def test_a_page_overtakes_with_the_mark_that_the_home_page_has():
    with Rig(configured('refresh.view = "off"'), live=True) as rig:
        rig.verdict("/robots.txt", "", type="text/plain")
        assert [rig.verdict("/", HOME, answer=PRIVATE), rig.verdict("/a", answer=PRIVATE)] == ["indexed"] * 2
        behind_a_new_page(rig, {"path": "/a", "answer": PRIVATE})
        assert rig.verdicts[-2:] == ["unchanged", "indexed"]
