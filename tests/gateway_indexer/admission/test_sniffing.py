import pytest

from gateway_indexer.admission.sniffing import may_be_sitemap
from tests.gateway_indexer.pipeline.rig import exchange


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        *((path, True) for path in ("/sitemap", "/SiteMap.aspx", "/?do=SITEMAP", "/newssitemap", "/sitesitemap")),
        *((path, False) for path in ("/", "/sitema", "/site-map", "/itemap")),
    ],
)
def test_html_may_be_a_sitemap_if_its_url_has_that_word_in_any_case(path, expected):
    assert may_be_sitemap(exchange(path)) == expected
