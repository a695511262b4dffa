"""What is kept when the ring is nearly full."""

from collections import Counter

from gateway_indexer.live.shedding import keep_urgent
from tests.traffic.craft import Talk, get, read


def test_what_can_remove_a_page_is_kept_and_the_rest_is_counted():
    talk = Talk()
    for path, status, media_type in [
        ("/page", 200, "text/html"),
        ("/gone", 404, "text/html"),
        ("/image", 200, "image/png"),
        ("/login", 401, "text/html"),
        ("/moved", 301, "text/html"),
        ("/robots.txt", 200, "text/plain"),
    ]:
        talk.client(get(path))
        talk.server(f"HTTP/1.1 {status} X\r\nContent-Type: {media_type}\r\nContent-Length: 1\r\n\r\nx".encode())
    verdicts, oddities = Counter(), Counter()
    kept = keep_urgent(read(talk.packets), verdicts, oddities)
    assert [exchange.url.rpartition("/")[2] for exchange in kept] == ["gone", "login", "moved", "robots.txt"]
    assert (verdicts, oddities) == ({"overloaded": 1}, {"exchange_shed": 1})
