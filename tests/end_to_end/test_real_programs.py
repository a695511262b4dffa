"""Traffic recorded from real servers, proxies and clients."""

import random
import subprocess
from collections import Counter
from contextlib import contextmanager

import pytest

from gateway_indexer.sources.files.files import read_captures
from gateway_indexer.traffic.http.codings import decode_body
from gateway_indexer.traffic.reader import TrafficReader
from gateway_indexer.traffic.tls.keys import KeyStore
from rigs.craft import get, want_all
from rigs.nginx import nginx
from rigs.processes import background, wait_for
from rigs.programs import require
from rigs.tcpdump import record

PAGES = {f"/{name}.html": f"<p>{random.Random(name).randbytes(30_000).hex()}".encode() for name in "abc"}
PAGES["/index.html"] = b"<link rel=icon href=data:,>" + b"".join(
    b"<iframe src=%s></iframe>" % p.encode() for p in PAGES
)


class Scene:
    def __init__(self, host, directory, certificate):
        self.host, self.directory, self.certificate = host, directory, certificate
        self.key_log = directory / "keys.log"
        self.key_log.touch()
        self.exchanges, self.counters = [], Counter()
        for path, page in PAGES.items():
            (directory / path[1:]).write_bytes(page)

    @contextmanager
    def recording(self, listen, directives=""):
        directives += f"ssl_certificate {self.certificate}; ssl_certificate_key {self.certificate};"
        directives += "ssl_protocols TLSv1.2 TLSv1.3;"
        capture = self.directory / "capture.pcap"
        expression = f"tcp port {listen.split()[0]}"
        with nginx(self.host, self.directory, directives, listen), record(self.host, "lo", capture, expression):
            yield
        keys = KeyStore()
        keys.add(self.key_log.read_bytes())
        reader = TrafficReader(want_all, self.counters, keys)
        self.exchanges = [exchange for block in read_captures([capture], print) for exchange in reader.feed(block)]
        self.exchanges += reader.finish()

    def run(self, *command):
        self.host.run("env", f"SSLKEYLOGFILE={self.key_log}", *command)

    def curl(self, origin, *options):
        self.run("curl", "-ksSf", "--noproxy", "*", "--compressed", *options, *(origin + path for path in PAGES))

    def seen(self, origin):
        return {
            exchange.url.removeprefix(origin): decode_body(
                exchange.body, exchange.response_headers.get("content-encoding")
            )
            for exchange in self.exchanges
        }


@pytest.fixture
def scene(host, tmp_path, certificate):
    require("nginx", "curl", "tcpdump")
    return Scene(host, tmp_path, certificate)


@pytest.mark.parametrize(
    ("listen", "origin", "options"),
    [
        ("80", "http://127.0.0.1", "--http1.0"),
        ("8080", "http://[::1]:8080", "--http1.1"),
        ("443 ssl http2", "https://127.0.0.1", "--http2 --tls-max 1.2 --parallel"),
        ("443 ssl http2", "https://127.0.0.1", "--http2 --tls13-ciphers TLS_CHACHA20_POLY1305_SHA256"),
        ("443 ssl", "https://127.0.0.1", "--tls13-ciphers TLS_AES_128_GCM_SHA256 -H Connection:close"),
    ],
)
def test_curl(scene, listen, origin, options):
    with scene.recording(listen):
        scene.curl(origin, *options.split())
    assert scene.seen(origin) == PAGES
    assert not scene.counters


def test_http2_with_prior_knowledge(scene):
    with scene.recording("80 http2"):
        scene.run("curl", "-sSf", "--noproxy", "*", "--http2-prior-knowledge", "http://127.0.0.1/a.html")
    assert scene.seen("http://127.0.0.1") == {"/a.html": PAGES["/a.html"]}


def test_a_server_that_asks_for_another_key_share(scene):
    with scene.recording("443 ssl", "ssl_ecdh_curve secp384r1:prime256v1;"):
        scene.curl("https://127.0.0.1")
    assert scene.seen("https://127.0.0.1") == PAGES


def test_chromium(scene):
    require("chromium")
    with scene.recording("443 ssl http2"):
        flags = "--headless --no-sandbox --disable-gpu --no-proxy-server --ignore-certificate-errors --dump-dom"
        scene.run(
            "chromium", *flags.split(), f"--user-data-dir={scene.directory}/profile", "https://127.0.0.1/index.html"
        )
    assert scene.seen("https://127.0.0.1") == PAGES


@pytest.mark.parametrize(
    ("option", "certified", "tls"),
    [("send-proxy", False, False), ("send-proxy-v2-ssl", False, True), ("send-proxy-v2-ssl", True, True)],
)
def test_behind_haproxy(scene, option, certified, tls):
    require("haproxy")
    configuration = scene.directory / "haproxy.cfg"
    configuration.write_text(f"""
        listen site
            mode http
            timeout client 60s
            timeout connect 60s
            timeout server 60s
            bind 127.0.0.1:443 ssl crt {scene.certificate} ca-file {scene.certificate} verify optional
            server nginx 127.0.0.1:80 {option}\n""")
    with scene.recording("80 proxy_protocol"), background(scene.host.command("haproxy", "-f", configuration)):
        wait_for(lambda: ":443" in scene.host.run("ss", "-ltn").stdout, "HAProxy to listen")
        scene.curl("https://127.0.0.1", "--interface", "127.0.0.9", *(["--cert", scene.certificate] * certified))
    assert scene.seen("http://127.0.0.1") == PAGES
    seen = {(exchange.proxied_client, exchange.proxied_tls, exchange.logged_in) for exchange in scene.exchanges}
    assert seen == {(bytes([127, 0, 0, 9]), tls, certified)}


@contextmanager
def openssl_client(scene, *options):
    command = scene.host.command(
        "openssl", "s_client", "-connect", "127.0.0.1:443", "-keylogfile", scene.key_log, *options
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(list(map(str, command)), bufsize=0, **pipes) as client:

        def say(text, until):
            client.stdin.write(text)
            assert any(until in line for line in client.stdout)

        yield say
        client.communicate()


def test_key_update(scene):
    with scene.recording("443 ssl"), openssl_client(scene) as say:
        say(get("/index.html", method="HEAD"), until=b"200 OK")
        say(b"K\n", until=b"KEYUPDATE")
        say(get("/index.html", "Connection: close\r\n"), until=b"</iframe>")
    assert [exchange.body for exchange in scene.exchanges] == [None, PAGES["/index.html"]]


def test_early_data(scene):
    session, request = scene.directory / "session", scene.directory / "request"
    request.write_bytes(get("/index.html", "Connection: close\r\n"))
    with scene.recording("443 ssl", "ssl_early_data on;"):
        with openssl_client(scene, "-sess_out", session) as say:
            say(request.read_bytes(), until=b"</iframe>")
        with openssl_client(scene, "-sess_in", session, "-early_data", request) as say:
            say(b"", until=b"Early data was accepted")
            say(b"", until=b"</iframe>")
    assert [exchange.body for exchange in scene.exchanges] == [PAGES["/index.html"]] * 2
