from unittest.mock import patch

from hypothesis import example, given
from hypothesis import strategies as st

from gateway_indexer.admission.observation import Observer
from gateway_indexer.config import urls
from gateway_indexer.config.scope import Scope

_HOST_PARTS = ["a", "b1", "xn", "7", "-", ".", ".org", ".org", "A", ":80", "u@", "a" * 250]
_PATH_PARTS = ["/", "/", "a", "Z", "~", ".", "..", "%2e", "\\", ";", "?", "#", "(s(1))", "sessid=1", "a" * 9000]


@given(st.lists(st.sampled_from(_HOST_PARTS), max_size=4), st.lists(st.sampled_from(_PATH_PARTS), max_size=6))
@example(["a", ".org"], ["/", "a", ".", "Z"])
@example(["a" * 250, ".org"], ["/"])
def test_a_plain_url_gets_the_address_that_all_the_checks_would_give_it(host, path):
    url, observer = "http://" + "".join(host + path), Observer(Scope(None))
    with patch.object(urls, "is_plain", return_value=False):
        checked = observer.address(url)
    assert observer.address(url) == checked
