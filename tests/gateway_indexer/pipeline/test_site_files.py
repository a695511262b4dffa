"""robots.txt and sitemaps that a capture holds."""

import gzip

import pytest

from gateway_indexer.pipeline import sweeps
from gateway_indexer.state import robots as robots_files
from tests.gateway_indexer.pipeline.rig import OUTSIDER, PROXY, SITE, Rig, behind_proxy, configured, sitemap

SECRET = "/d/0123456789abcdef01234567"
XML = {"type": "application/xml"}


def robots(rig, text, **differences):
    rig.see("/robots.txt", text, type="text/plain", **differences)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffUser-agent: *\r\nDisallow: /*.bak$\r\n",
        "User-agent: *\nAllow: /\n\nUser-agent: Gateway-Indexer\nDisallow: /a.\n",
        "User-agent: Gateway\nAllow: /\n\nUser-agent: * # the rest\nDisallow: /a.\n",
        "User-agent: *\nDisallow: /b\n\nUser agent: other\nUser-agent: gateway-indexer/1.0\nDisallow: /a.\n",
        pytest.param("User-agent: *\rDisallow: /a.\r" + "#\r" * 300_000, id="past the size limit"),
        pytest.param(
            "".join(f"User-agent: b{n}\n" for n in range(12_000)) + "User-agent: *\n" + "Disallow: /a.\n" * 12_000,
            id="many agents with many rules",
        ),
    ],
)
def test_robots_forbid_and_outlive_a_restart(text):
    with Rig() as rig:
        robots(rig, text, coded=True)
        rig.pipeline.flush()
        rig.start()
        assert [rig.verdict("/a.bak"), rig.verdict("/b")] == ["robots_disallow", "indexed"]
        assert rig.verdict("/a.bak", host="other.example") == "indexed"


def test_pages_leave_when_robots_come_to_forbid_them_and_return_later(monkeypatch):
    monkeypatch.setattr(sweeps, "PAGES_A_STEP", 3)
    with Rig() as rig:
        for number in range(10):
            rig.see(f"/old/{number}")
        rig.verdict("/kept")
        rig.see("/old/unsent")
        robots(rig, "User-agent: *\nDisallow: /old/")
        assert rig.paths() == ["/kept"]
        assert f"{SITE}/old/unsent" not in [page.url for page in rig.versions]
        assert rig.explain("/old/3").verdict == "robots_disallow"
        robots(rig, "", status=404)
        assert rig.verdict("/old/3") == "indexed"


@pytest.mark.parametrize(
    "differences",
    [{"status": 403}, {"status": 503}, {"ask": {"cookie": "sessionid=1"}}, {"time": 1}, {"method": "HEAD"}],
)
def test_these_answers_do_not_lift_the_rules(differences):
    with Rig() as rig:
        robots(rig, "User-agent: *\nDisallow: /")
        robots(rig, "", **differences)
        assert rig.verdict("/a") == "robots_disallow"


@pytest.mark.parametrize("sitemap_first", [True, False])
def test_a_sitemap_vouches_for_secret_looking_and_private_pages(sitemap_first):
    steps = [
        {"path": "/sitemap.xml", "body": sitemap(SECRET, "/rails"), **XML},
        {"path": SECRET},
        {"path": "/rails", "answer": {"cache-control": "private"}},
        {"path": "/account", "answer": {"cache-control": "private"}},
    ]
    with Rig() as rig:
        for step in steps if sitemap_first else steps[::-1]:
            rig.see(**step)
        assert rig.paths() == [SECRET, "/rails"]
        assert rig.pipeline.tally.skipped == {"sitemap_file": 1, "private_cache_control": 1}


def test_sitemaps_named_by_robots_and_by_an_index_in_gzip_and_as_text():
    with Rig(configured()) as rig:
        robots(rig, f"Sitemap: {SITE}/maps/all.xml\nSitemap: {SITE}/maps/pages.txt")
        rig.see("/maps/all.xml", sitemap("/maps/1.xml.gz", kind="sitemap"), **XML)
        rig.see("/maps/1.xml.gz", gzip.compress(sitemap("/a?x=1&amp;y=2").encode()), type="application/octet-stream")
        rig.see("/maps/pages.txt", f"{SITE}/b\n", type="text/plain")
        for path in ("/a?x=1&y=2", "/b", "/c"):
            rig.see(path)
        assert rig.paths() == ["/a?x=1&y=2", "/b"]


@pytest.mark.parametrize(
    "differences",
    [
        {"path": "/uploads/sitemap.xml"},
        {"path": "/echo?file=sitemap.xml"},
        {"ask": {"cookie": "sessionid=1"}},
        {"client": "10.0.0.1"},
        {"body": sitemap("/ab").partition("b</loc>")[0]},
    ],
)
def test_these_sitemaps_list_nothing(differences):
    with Rig(configured()) as rig:
        rig.see(**{"path": "/sitemap.xml", "body": sitemap("/a")} | XML | differences)
        assert rig.verdict("/a") == "unlisted"


def test_a_new_sitemap_replaces_the_old():
    with Rig(configured()) as rig:
        rig.verdict("/sitemap.xml", sitemap("/a"), **XML)
        rig.start(configured())
        rig.see("/sitemap.xml", sitemap("/b"), **XML)
        assert [rig.verdict("/a"), rig.verdict("/b")] == ["unlisted", "indexed"]


def test_past_the_limit_the_hosts_seen_longest_ago_lose_their_rules(monkeypatch):
    monkeypatch.setattr(robots_files, "MAX_HOSTS", 10)
    with Rig() as rig:
        for number in range(11):
            robots(rig, "User-agent: *\nDisallow: /", host=f"{number}.example")
        assert [rig.verdict(host=f"{number}.example") for number in (0, 1)] == ["indexed", "robots_disallow"]


def test_the_name_of_a_host_with_no_indexed_page_is_not_stored():
    with Rig() as rig:
        robots(rig, "User-agent: *\nDisallow: /", host="merger.example")
        rig.see("/sitemap.xml", "http://merger.example/a", type="text/xml", host="merger.example")
        rig.pipeline.flush()
        assert b"merger" not in rig.db.serialize()


def test_removals_that_a_crash_interrupted_are_made_after_the_restart():
    with Rig() as rig:
        rig.verdict("/old/1")
        rig.start(live=True)
        robots(rig, "User-agent: *\nDisallow: /old/")
        assert rig.paths(flush=False) == ["/old/1"]
        rig.start()
        assert rig.paths() == []


def test_a_full_disk_leaves_the_rules_as_they_were():
    with Rig(live=True) as rig:
        robots(rig, "User-agent: *\nDisallow: /a")
        rig.db.execute("PRAGMA max_page_count = 1")
        robots(rig, "#" * 100_000)
        rig.db.execute("PRAGMA max_page_count = 100000")
        assert rig.verdict("/a") == "robots_disallow"


def test_a_replay_learns_robots_txt_from_a_daemon_s_marked_request():
    with Rig(behind_proxy("index_unlisted = true")) as rig:
        ours = {"user-agent": "gateway-indexer", "gateway-indexer-request": "0" * 32, "x-edge": "1"}
        rig.see("/robots.txt", "User-agent: *\nDisallow: /staff", type="text/plain", client=PROXY, ask=ours)
        assert rig.verdict("/staff", client=PROXY, ask={"x-forwarded-for": OUTSIDER}) == "robots_disallow"


def test_a_page_that_is_named_like_a_sitemap_needs_a_worker_again_only_when_it_changes():
    with Rig() as rig:
        assert rig.verdict("/sitemap.html", "<p>All our pages.") == "indexed"
        rig.workers.close()
        assert rig.verdict("/sitemap.html", "<p>All our pages.") == "unchanged"
        assert not rig.workers.filenos()
        assert rig.verdict("/sitemap.html", sitemap("/a")) == "sitemap_file"
