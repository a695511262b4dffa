"""File names, CDNs, cookies, and what an operator may declare."""

from unittest.mock import Mock

import pytest

from gateway_indexer.admission.cookie_header import telling_cookie
from gateway_indexer.admission.proxy_headers import MARK, ProxyHeaders
from gateway_indexer.config import cookie_list
from gateway_indexer.config.cookies import _PUBLIC_NAMES, HarmlessCookies, covers_session_cookie
from gateway_indexer.config.scope import Scope
from gateway_indexer.config.warnings import warnings_about
from gateway_indexer.traffic.http.fields import Fields
from repository.errors import Error
from tests.gateway_indexer.pipeline.rig import HOST, OUTSIDER, PROXY, Rig, behind_proxy, configured, links

CDN = "192.0.2.77"
FORWARDED = {"x-forwarded-for": OUTSIDER}


@pytest.mark.parametrize(
    ("path", "is_linked", "verdict"),
    [
        ("/files/FY2026Q3Report.pdf.html", True, "indexed"),
        ("/FY2026Q3Report.html", True, "indexed"),
        ("/FY2026Q3Report.html", False, "secret_url"),
        ("/FY2026Q3Report.html?token=7", True, "secret_url"),
        ("/a?file=/aB3xK9mQ2zR7.html", True, "secret_url"),
        ("/reset/aB3xK9mQ2zR7", True, "secret_url"),
        ("/aB3xK9mQ2zR7/index.html", True, "secret_url"),
    ],
)
def test_a_linked_file_name_is_no_secret(path, is_linked, verdict):
    with Rig(configured("index_unlisted = true")) as rig:
        rig.see("/", links(path if is_linked else "/other"))
        assert rig.verdict(path) == verdict


@pytest.mark.parametrize(
    ("ask", "verdict"),
    [
        ({"cf-ray": "8a", "cf-ipcountry": "NO", "cf-visitor": "{}", "cf-connecting-ip": OUTSIDER}, "indexed"),
        ({"x-amz-cf-id": "a", "x-azure-ref": "b", "x-cloud-trace-context": "c", "baggage": "d"}, "indexed"),
        ({"x-original-url": "/"}, "indexed"),
        ({"x-original-url": "/admin"}, "not_the_page_itself"),
        ({"cf-access-jwt-assertion": "e"}, "identity_header"),
        ({"cf-connecting-ip": "198.51.100.77"}, "inside_client"),
        ({"x-forwarded-for": f"{OUTSIDER}, {CDN}", "x-real-ip": CDN}, "indexed"),
        ({"x-forwarded-for": f"198.51.100.77, {CDN}", "x-real-ip": CDN}, "inside_client"),
        ({"x-forwarded-for": CDN, "x-real-ip": CDN}, "unknown_client"),
        ({"x-real-ip": "198.51.100.77"}, "inside_client"),
    ],
)
def test_behind_a_cdn(ask, verdict):
    with Rig(configured(f'[site.proxy]\naddresses = ["{PROXY}", "{CDN}"]\nno_login = true')) as rig:
        assert rig.verdict(ask=FORWARDED | ask, client=PROXY) == verdict


def test_only_our_own_request_teaches_which_headers_the_proxy_adds():
    added = FORWARDED | {"x-edge-site": "oslo", "x-forwarded-client-cert": "By=mesh"}
    with Rig(behind_proxy()) as rig:

        def verdict(headers):
            return rig.verdict(ask=added | headers, client=PROXY)

        ours = {"user-agent": "gateway-indexer"}
        for forged in {}, {MARK: "0" * 32}, rig.state.proxy_headers.new_mark("other.example.org"):
            verdict(ours | forged)
            assert verdict({}) == "identity_header"
        verdict(ours | (mark := rig.state.proxy_headers.new_mark(HOST)))
        assert verdict({"x-edge-site": "bergen"}) == "indexed"
        assert verdict({"x-forwarded-client-cert": "Subject=Ann"}) == "identity_header"
        verdict(ours | mark | {"x-replayed": "1"})
        assert verdict({"x-replayed": "1"}) == "unknown_header"
        assert rig.verdict(ask={"x-edge-site": "oslo"}) == "unknown_header"


def test_a_request_is_not_searched_again_for_each_name_that_a_stranger_makes_up():
    proxy_headers, observation = ProxyHeaders(), Mock()
    observation.address.site.settings.host = HOST
    for asked in proxy_headers.new_mark(HOST), {f"x-{number}": "" for number in range(100)}:
        asked["x-edge-site"] = "oslo"
        headers = observation.exchange.request_headers = Mock(wraps=Fields(asked.items()))
        observation.unusual_headers.return_value = frozenset(asked)
        proxy_headers.observe(observation)
    headers.get.assert_called_once_with("x-edge-site")


@pytest.mark.parametrize(
    ("name", "stranger", "member"),
    [("x-logged-in", "n", "y"), ("x-ssl-verify", "absent", "ok"), ("x-paid", "0", "1"), ("x-tier", "Guest", "gold")],
)
def test_a_proxys_word_on_who_is_asking_is_harmless_only_as_it_is_for_a_stranger(name, stranger, member):
    with Rig(behind_proxy()) as rig:
        ours = {"user-agent": "gateway-indexer"} | rig.state.proxy_headers.new_mark(HOST)
        rig.see(ask=FORWARDED | ours | {name: stranger}, client=PROXY)
        rig.see(body="<p>For members.", ask=FORWARDED | {name: member}, client=PROXY)
        assert rig.paths() == []
        assert rig.verdict(ask=FORWARDED | {name: stranger}, client=PROXY) == "indexed"


@pytest.mark.parametrize(
    "name", "wordpress_test_cookie has_js li_fat_id monsido TS01a2b3c4 ai_session __stripe_sid __qca _sp_id.1f".split()
)
def test_cookies_of_anonymous_visitors(name):
    assert telling_cookie(f"{name}=1", HarmlessCookies()) is None


def test_the_public_list_holds_nothing_that_could_be_a_login():
    assert len(_PUBLIC_NAMES) > 300
    assert not any(map(covers_session_cookie, _PUBLIC_NAMES))
    for name in "prism_session", "uid", "id", "user_id", "wordpress_logged_in_1", "wikiUserName":
        assert telling_cookie(f"{name}=1", HarmlessCookies()) == name


def test_an_update_takes_only_distinctive_first_party_trackers():
    usual = {"category": "Analytics", "domain": "", "description": "Counts visits", "wildcardMatch": "0"}
    entries = [
        {"cookie": "_Zed_*", "wildcardMatch": "1"},
        {"cookie": "zed_visit"},
        {"cookie": "zed_cart", "category": "Functional"},
        {"cookie": "zed_who", "description": "Set when logged in"},
        {"cookie": "zed_ad", "domain": "ads.example (3rd party)"},
        {"cookie": "zed_", "wildcardMatch": "1"},
        {"cookie": "visitor_id"},
        {"cookie": "zed_session"},
    ]
    assert cookie_list.harmless_names({"Zed": [usual | entry for entry in entries]}) == ["_zed_*", "zed_visit"]


def test_any_name_may_be_declared_in_full_and_check_warns_of_logins():
    config = configured('harmless_cookies = ["Shop_Session", "shop_*"]\nharmless_headers = ["X-Api-Key", "X-Edge"]')
    with Rig(config) as rig:
        assert rig.verdict(ask={"cookie": "shop_login=1"}) == "cookie"
        assert rig.verdict(ask={"cookie": "shop_session=1; shop_x=2", "x-api-key": "k", "x-edge": "1"}) == "indexed"
    assert [warning.split("'")[1] for warning in warnings_about(config)] == ["Shop_Session", "X-Api-Key"]
    with pytest.raises(Error, match="in full"):
        configured('harmless_cookies = ["PHP*"]')


HIDDEN = 'index_hidden = ["/staff/"]'
NOINDEX = '<meta name="robots" content="noindex, nofollow"><p>Rota.'


def test_a_site_may_index_what_it_hides_from_other_engines():
    with Rig(configured(HIDDEN)) as rig:
        rig.see("/robots.txt", "User-agent: *\nDisallow: /staff/\nDisallow: /b", type="text/plain")
        rig.see("/", links("/staff/", "/a", "/b"))
        rig.see("/staff/", NOINDEX + links("/staff/a", "/staff/b", "/staff/c", "/staff/d"))
        rig.see("/staff/a", answer={"x-robots-tag": "none"})
        rig.see("/staff/a", answer={"x-robots-tag": "none"}, status=304)
        rig.see("/staff/b", answer={"x-robots-tag": "gateway-indexer: noindex"})
        rig.see("/staff/c", '<meta name="gateway-indexer" content="noindex"><p>Rota.')
        rig.see("/staff/d", ask={"cookie": "sid=1"})
        rig.see("/a", NOINDEX)
        rig.see("/b")
        assert rig.paths() == ["/", "/staff/", "/staff/a"]
        rig.see("/robots.txt", "User-agent: gateway-indexer\nDisallow: /staff/a", type="text/plain")
        assert rig.paths() == ["/", "/staff/"]


@pytest.mark.parametrize("restarts", [False, True])
def test_hidden_pages_leave_with_their_pattern(restarts):
    with Rig(configured(HIDDEN)) as rig:
        rig.see("/", links("/staff/"))
        assert rig.verdict("/staff/", NOINDEX) == "indexed"
        rig.start(configured()) if restarts else rig.pipeline.reconfigure(Scope(configured()))
        assert rig.paths() == ["/"]
        assert rig.verdict("/staff/") == "indexed"
        rig.start(configured())
        assert rig.paths() == ["/", "/staff/"]
