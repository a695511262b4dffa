"""Keeping each node's link index up to date. Building one reads the whole node, so it is never part of a commit.

Meanwhile, each commit retracts the votes of the pages that it deletes, so withdrawn link text matches nothing.
"""

import logging
import threading
import time
from collections.abc import Sequence

from repository.errors import Error
from repository.index.history import Event
from repository.index.pages import Change
from repository.index.writer import NodeWriter
from repository.segment.links import build_link_index
from repository.segment.votes import without

LOOK_SECONDS = 2.0
LONGEST_WAIT_SECONDS = 60.0
"""The longest that a build waits for pages to stop changing."""
PAUSE_RATIO = 20
"""After a build, the thread rests for this many times as long."""
SMALL_NODE_PAGES = 5000
WORTHWHILE_SHARE = 0.02

log = logging.getLogger(__name__)


class LinkIndexer:
    def __init__(self, nodes: Sequence[NodeWriter]) -> None:
        self._building = {node: threading.Lock() for node in nodes}
        self._waiting: dict[NodeWriter, tuple[int, float]] = {}
        self._storing = threading.Lock()
        self._stopped = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._work, name="links", daemon=True).start()

    def stop(self) -> None:
        """A build cannot be interrupted, but it will store nothing."""
        with self._storing:
            self._stopped.set()

    def settle(self, node: NodeWriter, share: float = WORTHWHILE_SHARE) -> None:
        """Build now, unless the node is large and less than this share of its pages has changed."""
        pages = len(node.pages)
        if pages <= SMALL_NODE_PAGES or node.pages.links_damage or node.pages.unlinked >= pages * share:
            self.build(node)

    def build(self, node: NodeWriter) -> None:
        # From the draft on, commits retract votes even if the node has no link index yet.
        with self._building[node], node.draft(".links") as name:
            with node.lock:
                unlinked, snapshot, retracted = node.pages.unlinked, node.pages.snapshot(), node.pages.retracted()
            if not (unlinked or node.pages.links_damage):
                return
            data = build_link_index([(opened.segment, opened.live) for opened in snapshot.segments])
            with self._storing:
                if self._stopped.is_set():
                    raise Error("the repository is stopping")
                with node.storage.writing(name) as write:
                    write(data)
                with node.lock:
                    since = without(node.pages.retracted(), retracted)
                    node.commit(Change(links=name, unlinked=-unlinked, retracted=since), Event())

    def _work(self) -> None:
        pause = 0.0
        while not self._stopped.wait(max(LOOK_SECONDS, pause)):
            started = time.monotonic()
            try:
                for node in self._building:
                    if self._is_due(node, started):
                        self.build(node)
                pause = PAUSE_RATIO * (time.monotonic() - started)
            except (Error, OSError) as error:
                if not self._stopped.is_set():
                    log.error("cannot bring the link index up to date: %s", error)
                pause = max(LONGEST_WAIT_SECONDS, PAUSE_RATIO * (time.monotonic() - started))

    def _is_due(self, node: NodeWriter, now: float) -> bool:
        """Whether pages have changed, and either have stopped since the last look or have gone on for long."""
        unlinked = node.pages.unlinked
        last_count, since = self._waiting.pop(node, (0, now))
        if unlinked and unlinked != last_count and now - since < LONGEST_WAIT_SECONDS:
            self._waiting[node] = unlinked, since
            return False
        return bool(unlinked or node.pages.links_damage)
