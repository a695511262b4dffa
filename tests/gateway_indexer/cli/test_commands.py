"""`replay` and `inspect` as a user meets them."""

import gzip
import json
import lzma
import socket
from collections import Counter

import pytest

import repository
from rigs.craft import Talk, get, ok, pcap
from rigs.processes import GATEWAY_INDEXER, run
from rigs.programs import require, require_root

KNOWN_KEYS = ("method", "url", "status", "content_type", "body_sha256")


def capture(pages, headers=""):
    talk = Talk()
    for path, body in pages.items():
        talk.client(get(path, headers))
        talk.server(ok(body if isinstance(body, bytes) else body.encode()))
    return pcap(part for packet in talk.packets for part in packet.cut(60_000))


def found(index, query):
    with repository.connect(index) as client:
        return [hit.url for hit in client.search(query, limit=10).hits]


def failure(done):
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), done.stderr
    return done.stderr


def test_standard_input_in_gzip(cli, tmp_path):
    done = cli("replay", "-", "--index", tmp_path, "--json", stdin=gzip.compress(capture({"/a": "<p>Walrus"})))
    counts = json.loads(done.stdout)
    assert counts.pop("sent_bytes") > 0
    expected = {"packets": 5, "exchanges": 1, "pages_indexed": 1, "pages_unchanged": 0, "html_bytes": 9, "skipped": {}}
    assert (counts.items() >= expected.items(), done.stderr) == (True, "")
    assert found(tmp_path, "walrus") == ["http://site.test/a"]


def test_a_capture_cut_in_mid_packet_gives_all_before_the_cut(cli, tmp_path):
    done = cli("replay", "-", "--index", tmp_path, stdin=capture({"/a": "<p>Walrus", "/b": "<p>Walrus too"})[:-9])
    assert done.stderr.startswith("warning:")
    assert found(tmp_path, "walrus") == ["http://site.test/a"]


def test_bad_input_gives_one_line_and_loses_nothing(cli, tmp_path):
    index, good, prose = tmp_path / "index", tmp_path / "good.pcap", tmp_path / "prose.txt"
    good.write_bytes(capture({"/a": "<p>Walrus"}))
    prose.write_text("This is no capture, but it is long enough to be one.")
    assert "No such file" in failure(cli("replay", good, tmp_path / "absent", "--index", index, check=False))
    assert "prose.txt" in failure(cli("replay", good, prose, "--index", index, check=False))
    assert "prose.txt" in failure(cli("inspect", prose, check=False))
    assert "prose.txt" in failure(cli("replay", prose, "--index", index, check=False))
    assert not index.exists()
    cli("replay", good, "--index", index)
    assert "--index DIR or --repository" in failure(cli("replay", good, check=False))
    assert found(index, "walrus") == ["http://site.test/a"]


def test_an_unreachable_repository(cli):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert address in failure(cli("replay", "-", "--repository", address, stdin=capture({"/a": "A"}), check=False))


def test_a_full_disk_gives_one_line_and_the_next_replay_completes_the_index(tmp_path):
    require_root()
    require("unshare", "mount")
    (tmp_path / "disk").mkdir()
    (tmp_path / "first.pcap").write_bytes(capture({"/first": "<p>Walrus"}))
    many = {f"/{page}": " ".join(f"w{page}x{word * 7919}" for word in range(5000)) + " narwhal" for page in range(40)}
    (tmp_path / "more.pcap").write_bytes(capture(many))
    script = """
        cd "$0"; mount -t tmpfs -o size=700k none disk
        "$@" replay first.pcap --index disk/index >/dev/null
        "$@" replay more.pcap --index disk/index || "$@" search walrus --index disk/index --json
        mount -o remount,size=64m disk
        "$@" replay more.pcap --index disk/index >/dev/null && "$@" search narwhal --index disk/index --json
    """
    done = run("unshare", "--mount", "sh", "-ec", script, tmp_path, *GATEWAY_INDEXER)
    assert [json.loads(line)["total"] for line in done.stdout.splitlines()] == [1, 40]
    assert done.stderr.count("\n") == 1
    assert "full" in done.stderr or "No space" in done.stderr


@pytest.mark.parametrize("cause", ["cookies", "encrypted"])
def test_with_little_to_index_it_says_why_and_how_to_do_better(cli, tmp_path, cause):
    talk = Talk()
    talk.client(b"\x16\x03\x01\x00\x2e\x01\x00\x00\x2a\x03\x03" + bytes(40))
    talk.server(b"\x17\x03\x03\x01\x00" + bytes(256))
    data = capture({"/a": "A"}, "Cookie: sessionid=1\r\n") if cause == "cookies" else pcap(talk.packets)
    advice = cli("replay", "-", "--index", tmp_path, stdin=data).stderr
    assert cause in advice
    assert "tcpdump" in advice


def test_a_site_that_marks_every_page_private_is_pointed_to_a_configuration(cli, tmp_path):
    talk = Talk()
    talk.client(get("/"))
    talk.server(ok(b"<p>Words").replace(b"\r\n", b"\r\nCache-Control: private\r\n", 1))
    assert "--config" in cli("replay", "-", "--index", tmp_path, stdin=pcap(talk.packets)).stderr


def test_inspect_writes_nothing_and_keeps_escapes_from_the_terminal(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = cli("inspect", "-", stdin=capture({"/a": "A"}, "Cookie: \x9b2J=1\r\n"))
    assert done.stdout.split() == ["cookie", "200", "text/html", "GET", "http://site.test/a"]
    assert "\x9b" not in done.stderr
    assert "2J (1)" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_inspect_gives_the_known_answers(cli, shared):
    """Of each kind of body. The reader's own tests go through all the captures."""
    for name in ("100-continue", "gap-then-recover", "gzip-html", "head", "raw-deflate", "tls13-h2", "proxy-form"):
        answers = shared / "captures" / f"{name}.expected.json"
        known = json.loads(answers.read_text())
        (path,) = answers.parent.glob(answers.name.replace(".expected.json", ".pcap*"))
        keylog = ("--keylog", answers.with_name(known["keylog"])) if known["keylog"] else ()
        lines = map(json.loads, cli("inspect", path, *keylog, "--json").stdout.splitlines())
        listed, expected = (
            Counter(tuple(map(row.get, KNOWN_KEYS)) for row in rows) for rows in (lines, known["exchanges"])
        )
        assert listed == expected, path.name


def test_real_pages_cross_the_wire_in_a_fortieth_of_their_size(cli, shared, tmp_path):
    with lzma.open(shared / "web-pages" / "pages.jsonl.xz") as lines:
        pages = [json.loads(line) for line in lines]
    talk = Talk()
    for page in pages:
        host, _, path = page["url"].partition("//")[2].partition("/")
        talk.client(get(f"/{path}").replace(b"site.test", host.encode()))
        talk.server(ok(page["html"].encode()).replace(b"text/html", b"text/html; charset=utf-8", 1))
    data = pcap(part for packet in talk.packets for part in packet.cut(60_000))
    counts = json.loads(cli("replay", "-", "--index", tmp_path, "--json", stdin=data).stdout)
    assert counts["pages_indexed"] > 0.9 * len(pages)
    assert counts["sent_bytes"] <= counts["html_bytes"] / 40


def test_help_gives_each_command_its_own_summary():
    from gateway_indexer.cli.main import cli

    context = cli.make_context("gateway-indexer", ["status"], terminal_width=200, max_content_width=200)
    listed = [line.split(maxsplit=1) for line in cli.get_help(context).partition("Commands:\n")[2].splitlines()]
    assert listed == [
        [name, cli.get_command(context, name).get_short_help_str(200)] for name in cli.list_commands(context)
    ]
