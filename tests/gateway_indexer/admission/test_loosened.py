"""Marks and cookies that guard nothing, and those that look the same and do."""

from itertools import pairwise

import pytest

from tests.gateway_indexer.pipeline.rig import SITE, Rig, configured, links

PRIVATE = {"cache-control": "private, must-revalidate, max-age=0"}
NO_STORE = {"cache-control": "no-store, no-cache"}
HOME = "<p>Welcome." + links("/a", "/b", "/login")
HOUR = 3600


@pytest.fixture
def rig():
    with Rig(configured()) as rig:
        yield rig


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("home", ["/", "/wiki/Main"])
def test_a_mark_on_the_home_page_refuses_no_listed_page(rig, home, order):
    steps = [{"path": home, "body": HOME}, {"path": "/a"}, {"path": "/draft"}]
    if home != "/":
        steps[:0] = [
            {"path": source, "status": 301, "answer": {"location": target}}
            for source, target in (("/", "/wiki"), ("/wiki", home))
        ]
    for step in steps[::order]:
        rig.see(**{"answer": PRIVATE} | step)
    assert set(rig.paths()) == {home, "/a"}
    rig.start(configured())
    assert [rig.verdict(path, answer=PRIVATE) for path in ("/a", "/b")] == ["unchanged", "indexed"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("hops", [["/"], ["/", "/wiki"]])
def test_a_linked_page_that_waits_for_its_mark_may_prove_to_be_the_home_page(hops, order):
    with Rig(configured('start_pages = ["/about"]')) as rig:
        rig.see("/about", links("/wiki", "/wiki/Main"))
        rig.see("/wiki/Main", HOME, answer=PRIVATE)
        rig.see("/a", answer=PRIVATE)
        for source, target in list(pairwise([*hops, "/wiki/Main"]))[::order]:
            rig.see(source, status=301, answer={"location": target})
        assert rig.paths() == ["/a", "/about", "/wiki/Main"]


def test_another_mark_than_the_home_pages_still_refuses_and_removes(rig):
    rig.see("/", HOME, answer=PRIVATE)
    rig.see("/a", answer=PRIVATE)
    assert [rig.verdict(path, answer=NO_STORE) for path in ("/a", "/b")] == ["private_cache_control"] * 2
    assert rig.paths() == ["/"]


def test_a_marked_page_must_be_listed_even_where_others_need_not_be():
    with Rig(configured("index_unlisted = true")) as rig:
        rig.see("/", HOME, answer=PRIVATE)
        assert rig.verdict("/draft", answer=PRIVATE) == "private_cache_control"


def test_a_start_page_that_is_a_folder_speaks_for_that_folder():
    with Rig(configured('start_pages = ["/wiki/"]')) as rig:
        rig.see("/", HOME)
        rig.see("/wiki/", links("/wiki/a"), answer=PRIVATE)
        rig.see("/wiki/a", answer=PRIVATE)
        rig.see("/a", answer=PRIVATE)
        assert rig.paths() == ["/", "/wiki/", "/wiki/a"]


@pytest.mark.parametrize(
    "odd", [{"ask": {"cookie": "sid=1"}}, {"client": "10.0.0.1"}, {"status": 503}, {"ask": {"accept": "image/png"}}]
)
def test_only_a_strangers_ordinary_visit_teaches_a_mark(rig, odd):
    rig.see("/", HOME, answer=PRIVATE, **odd)
    rig.see("/", HOME)
    assert rig.verdict("/a", answer=PRIVATE) == "private_cache_control"


@pytest.mark.parametrize(("body", "times"), [(HOME, 1), ("<p>Back soon.", 5)])
def test_a_passing_mark_on_the_home_page_neither_opens_nor_closes_the_site(rig, body, times):
    rig.see("/", HOME)
    for _ in range(times):
        rig.see("/", body, answer=NO_STORE, after=HOUR)
    assert [rig.verdict("/a", answer=NO_STORE), rig.verdict("/b")] == ["private_cache_control", "indexed"]
    rig.see("/", HOME)
    rig.see("/", HOME, answer=NO_STORE, after=HOUR)
    assert rig.verdict("/a", answer=NO_STORE) == "private_cache_control"
    assert rig.paths() == ["/", "/b"]


def test_a_home_page_that_once_lacks_its_mark_closes_nothing(rig):
    rig.see("/", HOME, answer=PRIVATE)
    rig.see("/a", answer=PRIVATE)
    rig.see("/", "<p>Back soon.")
    assert rig.verdict("/a", answer=PRIVATE) == "unchanged"


def test_a_site_that_comes_to_mark_every_page_stays_and_one_that_stops_is_believed(rig):
    rig.see("/", HOME)
    rig.see("/a")
    rig.see("/", HOME, answer=NO_STORE)
    assert rig.verdict("/a", answer=NO_STORE) == "unchanged"
    rig.see("/b", answer=NO_STORE)
    rig.see("/", HOME, answer=NO_STORE, after=HOUR)
    assert rig.paths() == ["/", "/a", "/b"]
    for _ in range(2):
        rig.see("/", HOME, after=HOUR)
    rig.see("/a", answer=NO_STORE)
    assert rig.paths() == ["/", "/b"]


def test_a_site_that_closes_behind_a_marked_login_page_loses_its_text(rig):
    rig.see("/", HOME)
    rig.see("/a", "<p>Marmalade.")
    for path in "/", "/a":
        rig.see(path, "<p>Please log in.", answer=NO_STORE)
    assert not any(rig.index().values())


SESSION = {"cookie": "_ga=1; DokuWiki=abc123"}


def redirect(rig, source="/", cookie="DokuWiki=abc123", **differences):
    cookies = f"old=deleted; expires=Thu, 01 Jan 1970 00:00:01 GMT, {cookie}; path=/; HttpOnly"
    rig.see(source, status=302, answer={"location": f"{SITE}/a", "set-cookie": cookies}, **differences)


@pytest.mark.parametrize("source", ["/", "/b"])
def test_a_cookie_from_a_listed_redirect_is_harmless_once(rig, source):
    rig.see("/", HOME)
    redirect(rig, source)
    rig.see("/a", ask=SESSION)
    assert [rig.verdict("/a", "<p>Hello, Ann.", ask=SESSION), *rig.verdicts[-2:-1]] == ["cookie", "indexed"]


@pytest.mark.parametrize(
    "first",
    [
        {"method": "POST"},
        {"source": "/login"},
        {"source": "/enter?code=7"},
        {"ask": {"authorization": "Negotiate x"}},
        {"ask": {"cookie": "sso=1"}},
        {"client": "10.0.0.1"},
        {"server": "203.0.113.99"},
        {"cookie": "DokuWiki=other"},
    ],
)
def test_a_redirect_that_may_be_a_login_does_not_count(rig, first):
    rig.see("/", HOME)
    redirect(rig, **{"source": "/b"} | first)
    assert rig.verdict("/a", ask=SESSION) == "cookie"


@pytest.mark.parametrize(
    "second",
    [{"path": "/b"}, {"after": 60}, {"client": "203.0.113.11"}, {"ask": {"cookie": "DokuWiki=abc123; sid=1"}}],
)
def test_only_the_request_that_follows_the_redirect_counts(rig, second):
    redirect(rig)
    assert rig.verdict(**{"path": "/a", "ask": SESSION} | second) == "cookie"


def test_a_login_between_the_redirect_and_the_page_spends_the_cookie(rig):
    redirect(rig)
    rig.see("/login", method="POST", ask=SESSION)
    assert rig.verdict("/a", ask=SESSION) == "cookie"
