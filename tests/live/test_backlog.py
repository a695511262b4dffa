"""What is kept while the pipeline takes nothing."""

from gateway_indexer.live.backlog import MAX_BYTES, MAX_BYTES_IF_URGENT, Backlog
from tests.traffic.craft import Talk, get, read


def visit(backlog, *answers):
    talk = Talk()
    for path, status, media_type, size in answers:
        talk.client(get(path))
        head = f"HTTP/1.1 {status} X\r\nContent-Type: {media_type}\r\nContent-Length: {size}\r\n\r\n"
        talk.server(head.encode() + bytes(size))
    return read([piece for packet in talk.packets for piece in packet.cut(60_000)], wants_body=backlog.wants_body)


def filled():
    backlog = Backlog(lambda exchange: exchange.media_type.startswith("text/") and exchange.status == 200)
    backlog.add(visit(backlog, ("/large", 200, "text/html", MAX_BYTES)))
    return backlog


def names(exchanges):
    return [exchange.url.rpartition("/")[2] for exchange in exchanges]


def test_what_can_remove_a_page_is_kept_and_the_rest_is_counted():
    backlog = filled()
    answers = [
        ("/page", 200, "text/html", 1),
        ("/gone", 404, "text/html", 1),
        ("/image", 200, "image/png", 1),
        ("/login", 401, "text/html", 1),
        ("/moved", 301, "text/html", 1),
        ("/robots.txt", 200, "text/plain", 1),
    ]
    backlog.add(visit(backlog, *answers))
    kept = backlog.take(2) + backlog.take(100)
    assert names(kept) == ["large", "gone", "login", "moved", "robots.txt"]
    assert kept[-1].body == bytes(1)
    assert (backlog.pages_shed, backlog.others_shed) == (1, 1)
    backlog.add(visit(backlog, *answers))
    assert len(backlog) == len(answers)


def test_a_page_whose_body_was_passed_over_is_shed_though_room_has_come():
    backlog = filled()
    exchanges = visit(backlog, ("/page", 200, "text/html", 1))
    backlog.take(1)
    backlog.add(exchanges)
    assert (len(backlog), backlog.pages_shed) == (0, 1)


def test_even_what_is_urgent_has_a_limit():
    backlog = filled()
    robots = ("/robots.txt", 200, "text/plain", MAX_BYTES_IF_URGENT - MAX_BYTES)
    backlog.add(visit(backlog, robots, ("/gone", 404, "text/html", 1)))
    assert (names(backlog.take(100)), backlog.others_shed) == (["large", "robots.txt"], 1)
