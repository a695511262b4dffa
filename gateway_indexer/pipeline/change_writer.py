# cython: nonecheck=True, auto_pickle=False, binding=False
"""Acts on a page that has been read: confirms it, sends it, or keeps it until it may be sent."""

from collections import deque
from collections.abc import Iterable
from heapq import heappush

from gateway_indexer.admission import languages, removal, rules
from gateway_indexer.admission.observation import Observation
from gateway_indexer.admission.verdicts import INDEXED, UNCHANGED, UNCHECKED, Verdict
from gateway_indexer.extraction.model import EXTRACTOR_VERSION
from gateway_indexer.pipeline import published_text, versions
from gateway_indexer.pipeline.batcher import Batcher
from gateway_indexer.pipeline.events import PageEvent
from gateway_indexer.pipeline.lister import Lister
from gateway_indexer.pipeline.recorder import Recorder
from gateway_indexer.pipeline.site_languages import SiteLanguages
from gateway_indexer.pipeline.steadiness import Steadiness
from gateway_indexer.pipeline.tally import Tally
from gateway_indexer.pipeline.template.templates import Templates
from gateway_indexer.pipeline.versions import Hashes, Version
from gateway_indexer.pipeline.waiting import WaitingRoom
from gateway_indexer.pipeline.withdrawals import Withdrawals
from gateway_indexer.state.site_state import SiteState

MAX_HELD_BYTES = 8 << 20
"""Past it, the version that has been held longest is sent early."""
_UNCHANGED = Verdict(UNCHANGED)


class ChangeWriter:
    """A call adds at most one page to the batch. Pages that it sets free are sent by `send_next`, one at a time."""

    def __init__(self, state: SiteState, batcher: Batcher, tally: Tally) -> None:
        self.waiting: WaitingRoom[Version] = WaitingRoom()
        """Versions that lack a listing or robots.txt."""
        self._held: WaitingRoom[Version] = WaitingRoom(MAX_HELD_BYTES)
        self._state, self._ledger, self.lister = state, state.ledger, Lister(state)
        self._batcher, self._tally = batcher, tally
        self.templates = Templates(state, batcher)
        self.recorder = Recorder(state, batcher, tally)
        self.withdrawals = Withdrawals(
            state, batcher, tally, self.recorder, self.lister, self.templates, self._held, self.waiting
        )
        self._languages = SiteLanguages(state.ledger)
        self._steadiness = Steadiness()
        self._released: deque[tuple[Version, int]] = deque()

    def unsent(self, key: int) -> Version | None:
        return self._held.get(key) or self.waiting.get(key)

    def awaits_check(self, key: int) -> bool:
        """Whether a stranger's version of the page lacks only a fetch of our own."""
        version = self.waiting.get(key)
        return version is not None and version.refusal == UNCHECKED

    def check_marks(self, observation: Observation, page: Hashes | Version) -> Verdict | None:
        """Learn from a page's cache marks, and give a refusal if it has gained one."""
        self._learn_marks(observation, page)
        has_gained = removal.gains_mark(observation, self._state, is_same_text=isinstance(page, Hashes))
        return Verdict("private_cache_control") if has_gained else None

    def only_confirms(self, observation: Observation) -> bool:
        """Whether a visit that shows the version that we have can neither remove that page nor admit another."""
        address, state = observation.address, self._state
        may_admit = state.listings.unconfirmed_link(address.key) or (self.waiting and state.home_marks.is_home(address))
        return not (may_admit or removal.may_gain_mark(observation, state, is_same_text=True))

    def apply(self, observation: Observation, outcome: Hashes | Version) -> Verdict:
        """Act on a page that the change detector has read, and give the verdict so far."""
        if isinstance(outcome, Hashes):
            self.confirm(observation, outcome)
            return self.recorder.conclude(observation, _UNCHANGED)
        observation.captured.body = observation.exchange.body = None  # The version may wait for long.
        if self._confirm_published(outcome):
            return self.recorder.conclude(observation, _UNCHANGED)
        outcome.content.language = self._languages.settle(observation.address.host, outcome.content)
        entry = self._ledger.get(observation.address.key)
        if entry.url and languages.is_other_language(observation, outcome.content.language, entry.language):
            self.recorder.tell(PageEvent.IN_DOUBT, observation.address)
            return self.recorder.conclude(observation, Verdict("other_language"))
        if self._confirm_despite_template(outcome):
            return self.recorder.conclude(observation, _UNCHANGED)
        if verdict := self._release_checked(outcome):
            return verdict
        if refusal := rules.inside_fetch(observation) or rules.echoes_request(observation, outcome.content.text):
            self.withdrawals.trim(outcome)
            return self.recorder.conclude(observation, refusal)
        return self._offer(outcome)

    def send_next(self) -> bool:
        """Send or judge again one page that was set free. False if there is none."""
        if self._released:
            version, now = self._released.popleft()
            if refusal := rules.first_refusal(rules.STANDING, version.observation, self._state):
                self.recorder.conclude(version.observation, refusal)
            else:
                self._send(version, max(now, version.observation.exchange.time))
        elif self.lister.newly_listed and (self.waiting or self.lister.redirects):
            for version in self.waiting.take([self.lister.next_listed()]):
                self._learn_marks(version.observation, version)
                self._offer(version)
        else:
            if self.lister.newly_listed:
                self.lister.newly_listed.clear()
            return False
        return True

    def reconsider(self, keys: Iterable[int]) -> None:
        """Something has been learned that may admit these pages, if they wait."""
        if self.waiting or self.lister.redirects:
            self.lister.newly_listed.extend(keys)

    def release(self, now: int | None) -> None:
        """Set free the held versions whose time has come; with None, all."""
        if self._batcher.has_room or now is None:
            due = [key for key in self._held.pages() if now is None or self._is_due(key, now)]
            self._released.extend((version, now or 0) for version in self._held.take(due))

    def _learn_marks(self, observation: Observation, page: Hashes | Version) -> None:
        address, state, origin = observation.address, self._state, observation.origin
        if not state.home_marks.is_home(address) or (origin and origin.is_published):
            return
        links = page.content.followed_links() if isinstance(page, Version) else state.listings.links(address.key)
        if removal.is_ordinary_visit(observation, state) and state.home_marks.learn(observation, links):
            self.reconsider(self.waiting.pages(address.host))
            if not origin and state.home_marks.may_become_usual(observation):
                self.recorder.tell(PageEvent.IN_DOUBT, address)

    def _release_checked(self, fetched: Version) -> Verdict | None:
        """Send what a stranger has had, as far as our own fetch shows it too. None if nothing waited for that."""
        observation, origin, key = fetched.observation, fetched.observation.origin, fetched.observation.address.key
        version = self.unsent(key)
        if not origin or version is None or version.refusal not in (None, UNCHECKED):
            return None
        if refusal := rules.first_refusal(rules.PUBLICATION, observation, self._state):
            self._ledger.edit(key).is_withheld = True
            return self.recorder.conclude(observation, refusal)
        if version.hashes.content != fetched.hashes.content or origin.tags is not None:
            if origin.adds_text:
                return None
            if (version := version.limited_to(fetched)) is None:
                self.withdrawals.supersede(key)
                return None
        self._held.take([key])
        self.waiting.take([key])
        verdict = self._offer(version, is_checked=True)
        entry = self._ledger.edit(key)  # Captures from before the fetch may still be in line.
        entry.decided_at = max(entry.decided_at, observation.exchange.time if entry.url else 0)
        self._tally.verdict(observation, _UNCHANGED if verdict.reason == INDEXED else verdict)
        return verdict

    def confirm(self, observation: Observation, hashes: Hashes | None) -> None:
        """The repository's version is still the current one."""
        key, exchange = observation.address.key, observation.exchange
        entry = self._ledger.edit_times(key)
        if exchange.time < entry.decided_at:
            return
        entry.decided_at = exchange.time
        if self._held.get(key):
            self._batcher.add_edit(key, is_undoing=True)
        self.withdrawals.supersede(key)
        if entry.edited_at and versions.was_just_edited(entry, exchange.time):
            self._steadiness.see(key, entry.content_hash, exchange.time)
        if hashes:
            # With no `hashes.body` it was not parsed, and a 304 for its validators must not confirm our version.
            if hashes.body and not versions.is_recorded(entry, hashes, exchange.response_headers):
                # Text that the server gives too is the server's to take back.
                self._record_hashes(observation, hashes, may_be_published=entry.is_published)
            self.lister.confirm_links(observation)

    def _record_hashes(self, observation: Observation, hashes: Hashes, *, may_be_published: bool = True) -> None:
        entry, origin = self._ledger.edit(observation.address.key), observation.origin
        served = published_text.served_hash(entry)
        versions.record(entry, hashes, observation.exchange.response_headers)
        entry.is_published = bool(may_be_published and origin and origin.is_published)
        if entry.is_published:
            entry.coded_hash = served

    def _confirm_published(self, version: Version) -> bool:
        """Whether the publisher's text stays in place of this version."""
        observation, key = version.observation, version.observation.address.key
        entry = self._ledger.get(key)
        if not (entry.is_published and published_text.stays_despite(entry, version)):
            return False
        if not (entry.coded_hash or rules.inside_fetch(observation)):
            self._ledger.edit(key).coded_hash = version.hashes.content
        self.confirm(observation, None)
        return True

    def _confirm_despite_template(self, version: Version) -> bool:
        """Whether the version differs from the repository's only in template. Its links still list pages."""
        observation, content = version.observation, version.content
        entry = self._ledger.get(observation.address.key)
        if not versions.comparable_hashes(entry, observation) or observation.exchange.time < entry.decided_at:
            return False
        if (unsent := self.unsent(observation.address.key)) and unsent.content is content:  # It has been compared.
            return False
        is_public = not (rules.inside_fetch(observation) or rules.echoes_request(observation, content.text))
        if not self.templates.changes_nothing(observation.address, content, version.page("", 0), learns=is_public):
            return False
        if is_public and observation.address.site:
            self.lister.list_links(observation, content.followed_links())
        self.confirm(observation, version.hashes if is_public else None)
        return True

    def _offer(self, version: Version, is_checked: bool = False) -> Verdict:
        """Take a version that differs from the repository's."""
        observation, key = version.observation, version.observation.address.key
        entry, time, unsent = self._ledger.get(key), observation.exchange.time, self.unsent(key)
        if time < max(entry.decided_at, unsent.observation.exchange.time if unsent else 0):
            return self.recorder.conclude(observation, Verdict("outdated"))
        if refusal := rules.first_refusal(rules.STANDING, observation, self._state):
            return self.recorder.conclude(observation, refusal)
        if entry.url and not (is_checked or version.refusal) and self._is_edit(version, unsent):
            self._batcher.add_edit(key)
        if refusal := rules.first_refusal(rules.PUBLICATION, observation, self._state):
            return self._wait(version, refusal)
        if refusal := rules.first_refusal(rules.QUOTA, observation, self._state):
            return self.recorder.conclude(observation, refusal)
        if self._state.copies_another_host(observation.address, version.content.text):
            return self.recorder.conclude(observation, Verdict("made_up_host"))
        if not self._batcher.has_room:
            self.withdrawals.trim(version)
            return self.recorder.conclude(observation, Verdict("spool_full"))
        if not is_checked and rules.unchecked(observation, self._state, has_waited=bool(version.refusal)):
            self.recorder.tell(PageEvent.UNCHECKED, observation.address)
            return self._wait(version, UNCHECKED)
        self.withdrawals.supersede(key)
        self._ledger.edit(key).decided_at = time
        is_steady = entry.url and self._steadiness.see(key, version.hashes.content, time)
        if is_steady or self._is_due(key, time) or observation.origin or is_checked:  # Fetches have their own limits.
            return self._send(version, time)
        self.recorder.tell(PageEvent.IN_DOUBT, observation.address)
        early = self._held.add(key, version, version.size, observation.address.host)
        self._released.extend((other, time) for other in early)
        return Verdict("queued")

    def _is_edit(self, version: Version, unsent: Version | None) -> bool:
        """Whether the version differs from the last that was seen, which may never be sent."""
        address, content = version.observation.address, version.hashes.content
        if unsent is None:
            entry = self._ledger.get(address.key)
            return entry.extractor == EXTRACTOR_VERSION and entry.content_hash not in (0, content)
        if unsent.hashes.content == content:
            return False
        before = self.templates.own_digest(address, unsent.content, unsent.page("", 0))
        return before != self.templates.own_digest(address, version.content, version.page("", 0))

    def _is_due(self, key: int, time: int) -> bool:
        return not versions.was_just_edited(self._ledger.get(key), time)

    def _wait(self, version: Version, refusal: Verdict) -> Verdict:
        address = version.observation.address
        self.lister.redirects.take([address.key])
        for earlier in self.waiting.take([address.key]):
            self.withdrawals.dismiss(earlier)
        self.withdrawals.trim(version)
        version.refusal = refusal
        self.recorder.record(version.observation, refusal)
        for evicted in self.waiting.add(address.key, version, version.size, address.host):
            self._tally.totals["waiting_room_full"] += 1
            self.withdrawals.dismiss(evicted)
        return refusal

    def _send(self, version: Version, now: int) -> Verdict:
        observation, content = version.observation, version.content
        address, exchange = observation.address, observation.exchange
        entry = self._ledger.edit(address.key)
        if is_new := not entry.url:
            entry.is_denied = entry.is_withheld = False
            self.recorder.tell(PageEvent.ADDED, address)
        elif entry.content_hash != version.hashes.content:
            entry.edited_at = now
            self.recorder.tell(PageEvent.CHANGED, address)
        entry.language = content.language
        if observation.origin and observation.origin.tags is not None:
            entry.tags = " ".join(observation.origin.tags)
        url = versions.public_url(entry, address)
        self._record_hashes(observation, version.hashes)
        self._state.set_indexed(address, url)
        page = version.page(url, versions.stamp(entry, exchange.time))
        in_sitemap = 0 if content.date else self._state.listings.sitemap_date(address.key)
        page.modified_at, page.tags = (
            versions.date_of(content, entry, in_sitemap, page.seen_at),
            tuple(entry.tags.split()),
        )
        if content.expires_at not in (0, entry.expires_at):
            heappush(self._state.expiries, (content.expires_at, address.key))
        entry.expires_at = content.expires_at
        self._languages.note(address.host, content)
        if address.site:
            self.lister.list_links(observation, content.followed_links())
        self._batcher.add_page(address.key, self.templates.own_part(address, content, page, is_new=is_new))
        self._tally.totals["html_bytes"] += version.body_size
        return self.recorder.conclude(observation, Verdict(INDEXED))
