"""Crawls as a source."""

import gzip
import io
import json
import struct
import zipfile

import pytest
import zstandard

import repository
from gateway_indexer.sources.archives.records import is_archive, read_records
from rigs.network import CLIENT, INSIDE, SERVER
from rigs.programs import require
from rigs.tcpdump import record
from tests.gateway_indexer.pipeline.rig import links
from tests.gateway_indexer.sites import HOST, SITE

ANSWER = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


def pages(index):
    with repository.connect(index) as client:
        hits = client.search(f"site:{HOST}", 100, collapse=False).hits
        return {hit.url.removeprefix(SITE): (hit.title, client.look_up(hit.url).text) for hit in hits}


def verdicts(cli, path, *options):
    lines = map(json.loads, cli("inspect", path, "--json", *options).stdout.splitlines())
    return {line["url"].removeprefix(SITE): line["verdict"] for line in lines}


def warc(kind, path, block, name, other=None, more=""):
    head = f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {SITE}{path}\r\nWARC-Date: 2024-05-01T12:00:00Z\r\n"
    head += f"WARC-Record-ID: <urn:{name}>\r\n" + (f"WARC-Concurrent-To: <urn:{other}>\r\n" if other else "")
    return f"{head}{more}Content-Length: {len(block)}\r\n\r\n".encode() + block + b"\r\n\r\n"


def fetched(path, ask=f"Host: {HOST}\r\n", answer=b"\r\n<p>words", more="", kind="response"):
    """In the order of Heritrix and warcprox: the answer, then a request that names it."""
    request = f"GET {path} HTTP/1.1\r\n{ask}\r\n".encode()
    return warc(kind, path, ANSWER + answer, path, more=more) + warc("request", path, request, f"{path}-r", path)


def test_a_warc_by_wget_gives_the_same_pages_as_the_capture_of_that_crawl(site, network, cli):
    require("wget", "tcpdump")
    site.write("/robots.txt", "User-agent: *\nDisallow: /closed")
    site.write("/", links("/a.html", "/café.html", "/b.txt", "/old", "/hidden.html", "/login", "/inbox.html"))
    site.write("/a.html", "<title>A</title>" + "".join(f"<p>word{n}" for n in range(20_000)))
    site.write("/hidden.html", "<meta name=robots content=noindex>hidden")
    for path in ("/café.html", "/b.txt", "/new.html", "/inbox.html"):
        site.write(path, f"Déjà {path}")
    site.configure(server=SERVER, gateway=f'inside = ["{INSIDE}"]')
    capture, crawl = site.folder / "crawl.pcap", site.folder / "crawl.warc.gz"
    directives = (
        "location /old { return 301 /new.html; } location /login { add_header Set-Cookie session=1; return 200; }"
    )
    with site.serving(network.server, f"absolute_redirect off; {directives}"), record(network.router, "lan", capture):
        options = ("--warc-file", site.folder / "crawl", "--compression=gzip", "-P", site.folder / "mirror")
        network.client.run("wget", "-rq", "--no-proxy", *options, "--header", f"Host: {HOST}", f"http://{SERVER}/")

    config = ("--config", site.config, "--crawled-from", CLIENT)
    cli("replay", capture, "--index", site.folder / "captured", *config)
    cli("replay", crawl, "--index", site.folder / "crawled", *config)
    assert pages(site.folder / "crawled") == pages(site.folder / "captured")
    assert sorted(pages(site.folder / "crawled")) == ["/", "/a.html", "/b.txt", "/caf%C3%A9.html", "/new.html"]
    listed = [sorted(cli("inspect", path, "--json").stdout.splitlines()) for path in (capture, crawl)]
    assert listed[0] == listed[1]
    assert '"verdict": "cookie"' in next(line for line in listed[1] if "inbox" in line)
    assert "give --crawled-from" in cli("replay", crawl, "--config", site.config, check=False).stderr
    assert verdicts(cli, crawl, "--config", site.config, "--crawled-from", "198.51.100.7")["/"] == "inside_client"


def wacz(data, name="archive/data.warc.gz"):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as package:
        package.writestr("datapackage.json", "{}")
        package.writestr(name, gzip.compress(data) if name.endswith(".gz") else data)
    return out.getvalue()


def with_dictionary(data, pack=bytes):
    dictionary = zstandard.train_dictionary(2048, [fetched(f"/{n}") for n in range(200)])
    frame = pack(dictionary.as_bytes())
    return (
        struct.pack("<II", 0x184D2A5D, len(frame))
        + frame
        + zstandard.ZstdCompressor(dict_data=dictionary).compress(data)
    )


@pytest.mark.parametrize(
    "pack",
    [
        wacz,
        lambda data: wacz(wacz(data, "archive/data.warc"), "part.wacz"),
        lambda data: struct.pack("<II", 0x184D2A50, 2) + b"ab" + zstandard.compress(data),
        with_dictionary,
        lambda data: with_dictionary(data, zstandard.compress),
    ],
    ids=["wacz", "wacz in wacz", "skippable frame", "dictionary", "compressed dictionary"],
)
def test_containers(tmp_path, pack):
    (path := tmp_path / "crawl").write_bytes(pack(fetched("/a") + fetched("/b")))
    assert is_archive(path)
    records = read_records(path, pytest.fail, lambda count: None)
    assert [record.fields.get("warc-target-uri") for record in records] == [f"{SITE}/{name}" for name in "aabb"]


def test_an_archive_that_names_no_server_gives_the_pages_of_a_configured_site(cli, tmp_path):
    config = f'[gateway]\nnetwork = "a"\ninside = ["{INSIDE}"]\n[[site]]\nhost = "{HOST}"\nservers = ["{SERVER}"]'
    (tmp_path / "gateway.toml").write_text(config)
    (tmp_path / "crawl.warc").write_bytes(fetched("/") + fetched("/a", more="WARC-IP-Address: 192.0.2.1\r\n"))
    found = verdicts(cli, tmp_path / "crawl.warc", "--config", tmp_path / "gateway.toml", "--crawled-from", CLIENT)
    assert found == {"/": "indexed", "/a": "other_server"}


def test_records_as_crawlers_write_them(cli, tmp_path):
    page, chunked, coded = b"<p>Some words", b"Transfer-Encoding: chunked\r\n", b"Content-Encoding: gzip\r\n"
    from_browser = ":authority: a\r\naccept-encoding: gzip, br\r\nsec-fetch-dest: document\r\n"
    early = warc("response", "/early", b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + ANSWER + b"\r\n" + page, "e")
    records = [
        fetched("/browser", from_browser, b"\r\n" + page),
        fetched("/browser-cookie", f"{from_browser}cookie: session=1\r\n"),
        fetched("/joined", answer=chunked + b"Content-Length: -1\r\n\r\n" + page),
        fetched("/decoded", answer=coded + b"Content-Length: 33\r\n\r\n" + page),
        fetched("/coded", answer=chunked + coded + b"\r\n" + gzip.compress(page)),
        fetched("/trailer", answer=chunked + b"\r\nd;a=b\r\n" + page + b"\r\n0\r\nServer-Timing: db\r\n\r\n"),
        early + warc("request", "/early", f"GET /early HTTP/1.1\r\nHost: {HOST}\r\n\r\n".encode(), "r", "e"),
    ]
    (tmp_path / "crawl.warc").write_bytes(b"".join(records))
    cli("replay", tmp_path / "crawl.warc", "--index", tmp_path / "index")
    paths = ("/browser", "/joined", "/decoded", "/coded", "/trailer", "/early")
    assert pages(tmp_path / "index") == dict.fromkeys(paths, ("", "Some words"))


@pytest.mark.parametrize("compress", [bytes, gzip.compress, zstandard.compress])
def test_only_a_whole_answer_to_a_recorded_anonymous_request_is_indexed(cli, tmp_path, compress):
    host = f"Host: {HOST}\r\n"
    chunked = b"Transfer-Encoding: chunked\r\n\r\n3\r\n<p>\r\n5\r\nwords\r\n"
    records = [
        fetched("/plain"),
        fetched("/chunked", answer=chunked + b"0\r\n\r\n"),
        fetched("/no-last-chunk", answer=chunked),
        fetched("/short", answer=b"Content-Length: 99\r\n\r\n<p>words"),
        fetched("/truncated", more="WARC-Truncated: length\r\n"),
        fetched("/revisit", answer=b"\r\n", kind="revisit"),
        fetched("/cookie", f"{host}Cookie: _ga=1\r\nCookie: session=1\r\n"),
        fetched("/basic", f"{host}Authorization: Basic eDp5\r\n"),
        fetched("/summary", "Accept: */*\r\n"),
        warc("request", "/alone", f"GET /alone HTTP/1.1\r\n{host}\r\n".encode(), "before-the-login"),
        warc("response", "/alone", ANSWER + b"\r\n<p>words", "after-the-login"),
        warc("response", "/not-http", b"", "empty"),
        fetched("/ntlm", f"{host}Authorization: NTLM eDp5\r\n"),
        fetched("/after-ntlm"),
    ]
    (tmp_path / "crawl").write_bytes(compress(b"".join(records)))
    assert verdicts(cli, tmp_path / "crawl") == {
        **dict.fromkeys(("/plain", "/chunked"), "indexed"),
        **dict.fromkeys(("/no-last-chunk", "/short", "/truncated", "/revisit"), "incomplete_body"),
        **dict.fromkeys(("/basic", "/ntlm"), "authorization"),
        **dict.fromkeys(("/summary", "/alone"), "request_not_recorded"),
        "/cookie": "cookie",
        "/after-ntlm": "connection_login",
    }


@pytest.mark.parametrize(
    ("option", "verdict"), [("--certificate=me.pem", "connection_login"), ("--ca-certificate=ca.pem", "indexed")]
)
def test_a_crawl_with_a_client_certificate_is_not_anonymous(cli, tmp_path, option, verdict):
    about = warc("warcinfo", "", f'software: Wget\r\nwget-arguments: "-r" "{option}"\r\n'.encode(), "about")
    (tmp_path / "crawl.warc").write_bytes(about + fetched("/a").replace(b"http://", b"https://"))
    assert list(verdicts(cli, tmp_path / "crawl.warc").values()) == [verdict]


@pytest.mark.parametrize(
    "rest",
    [fetched("/b")[:-30], fetched("/b").replace(b"Length: 52", b"Length: 90"), b"WARC/1.0\r\nA: " + b"a" * 300_000],
    ids=["cut", "wrong length", "endless head"],
)
def test_a_damaged_archive_gives_what_comes_before_the_damage(cli, tmp_path, rest):
    (tmp_path / "crawl.warc").write_bytes(fetched("/a") + rest)
    done = cli("replay", tmp_path / "crawl.warc", "--index", tmp_path / "index")
    assert "the archive is damaged" in done.stderr
    assert list(pages(tmp_path / "index")) == ["/a"]
