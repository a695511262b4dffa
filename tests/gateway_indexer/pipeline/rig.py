"""The real pipeline on a database in memory, fed with exchanges, and what a repository would make of its batches."""

import gzip
import tempfile
from collections import Counter
from contextlib import ExitStack, closing
from ipaddress import ip_address
from pathlib import Path

from gateway_indexer.config.load import load_config
from gateway_indexer.config.scope import Scope
from gateway_indexer.extraction.workers import Workers
from gateway_indexer.pipeline.pipeline import Pipeline
from gateway_indexer.state.database import scratch_state
from gateway_indexer.state.explanation import explain
from gateway_indexer.state.site_state import SiteState
from gateway_indexer.state.spool import Spool
from gateway_indexer.traffic.http.fields import Fields
from gateway_indexer.traffic.http.model import Exchange
from repository.model import page_key
from repository.segment.segment import Segment
from repository.text.blocks import keep_blocks
from repository.wire.batch import decode_batch

HOST = "www.example.org"
SITE = f"http://{HOST}"
OUTSIDER, SERVER, PROXY = "203.0.113.10", "198.51.100.10", "198.51.100.2"
START = 1_700_000_000_000_000
SECOND = 1_000_000


def configured(site="", gateway=""):
    text = f"""
        [gateway]
        network = "campus"
        inside = ["198.51.100.0/24"]
        {gateway}
        [[site]]
        host = "{HOST}"
        servers = ["{SERVER}"]
        {site}
    """
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "gateway.toml").write_text(text)
        return load_config(Path(folder, "gateway.toml"))


def behind_proxy(site="", login="no_login = true", gateway=""):
    return configured(f'{site}\n[site.proxy]\naddresses = ["{PROXY}"]\n{login}', gateway)


def exchange(path="/", body="<p>Some words.", *, status=200, ask=(), answer=(), host=HOST, coded=False, **fields):
    answer = {"content-type": fields.pop("type", "text/html")} | dict(answer)
    body = body.encode() if isinstance(body, str) else body
    if coded:
        body, answer["content-encoding"] = gzip.compress(body, mtime=0), "gzip"
    usual = {"time": START, "method": "GET", "url": f"http://{host}{path}", "server_port": 80, "status": status}
    addresses = {"client": fields.pop("client", OUTSIDER), "server": fields.pop("server", SERVER)}
    return Exchange(
        **usual | {name: ip_address(address).packed for name, address in addresses.items()} | fields,
        request_headers=Fields(({"host": host} | dict(ask)).items()),
        response_headers=Fields(answer.items()),
        media_type=answer["content-type"].partition(";")[0],
        body=body,
        body_size=len(body or b""),
    )


def links(*paths):
    return "".join(f'<a href="{path}">link</a>' for path in paths)


def sitemap(*paths, kind="url"):
    root = "urlset" if kind == "url" else "sitemapindex"
    entries = "".join(f"<{kind}><loc>{SITE}{path}</loc></{kind}>" for path in paths)
    return f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'


class Rig(ExitStack):
    def __init__(self, config=None, live=False):
        super().__init__()
        self.db = self.enter_context(scratch_state())
        self.spool = Spool(self.db)
        self.now, self.seen, self.arrival = START, 0, 0
        self.verdicts = []
        self.versions, self.removals, self.visits, self.traffic = [], [], Counter(), Counter()
        self._pages = {}
        self.start(config, live)

    def start(self, config=None, live=False):
        """As after a restart: only the database carries over."""
        self.state, self.workers = SiteState(self.db, Scope(config), fetches=live), Workers(1)
        pipeline = Pipeline(self.state, self.workers, spool=self.spool, live=live, listener=self._hear)
        self.pipeline = self.enter_context(closing(pipeline))

    def see(self, *arguments, after=1, **keywords):
        self.now += int(after * SECOND)
        seen = exchange(*arguments, **{"time": self.now} | keywords)
        if not self.pipeline.wants_body(seen):
            seen.body = None
        self.seen += 1
        return self.pipeline.feed([seen], self.arrival or seen.time)

    def verdict(self, *arguments, **keywords):
        self.see(*arguments, **keywords)
        self.pipeline.flush()
        return self.verdicts[-1]

    def explain(self, path):
        return explain(self.db, self.state.scope, SITE + path)

    def index(self, flush=True):
        """From URL to text."""
        if flush:
            self.pipeline.flush()
        for position, data in self.spool.oldest(self.spool.newest, 10_000, 1 << 30).items():
            self._apply(decode_batch(data))
            self.spool.drop(position)
        return {page.url: page.text.decode().strip() for page in self._pages.values()}

    def paths(self, flush=True):
        return sorted(url.removeprefix(SITE) for url in self.index(flush))

    def _hear(self, _, verdict):
        self.verdicts.append(verdict.reason)

    def _apply(self, batch):
        segment = Segment(batch.segment) if batch.segment else ()
        for page in (segment.page(number) for number in range(len(segment))):
            self.versions.append(page)
            self._pages[page_key(page.url)] = page
        for key in batch.removals:
            self.removals.append(key)
            self._pages.pop(key, None)
        for key, (_, hashes) in batch.trims.items():
            if (page := self._pages.pop(key, None)) and (page := keep_blocks(page, hashes, hashes.itemsize)):
                self._pages[key] = page
        self.visits.update(batch.visits)
        self.traffic.update(batch.traffic)
