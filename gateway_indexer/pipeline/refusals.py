# cython: nonecheck=True, auto_pickle=False
"""Acts on what an exchange that gives no page still says: that the page has left, moved, stayed or may be new."""

from gateway_indexer.admission import references, removal, requests, rules
from gateway_indexer.admission.observation import Observation
from gateway_indexer.admission.verdicts import Verdict
from gateway_indexer.extraction.body_hashes import coded_hash
from gateway_indexer.extraction.jobs import LinksOnly
from gateway_indexer.pipeline import versions
from gateway_indexer.pipeline.change_writer import ChangeWriter
from gateway_indexer.pipeline.events import PageEvent
from gateway_indexer.pipeline.versions import Version
from gateway_indexer.state.site_state import SiteState

_STANDING = {rule.__name__ for rule in rules.STANDING}
_PUBLISHED_IF_LISTED = (rules.secret_url, rules.private_cache_control)
_LOST = ("incomplete_body", "overloaded", "spool_full", "coding_truncated", "reader_failed")


class Refusals:
    def __init__(self, state: SiteState, writer: ChangeWriter) -> None:
        self._state, self._ledger, self._writer, self._lister = state, state.ledger, writer, writer.lister

    def apply(self, observation: Observation, outcome: Verdict | LinksOnly) -> Verdict:
        if not isinstance(outcome, Verdict):
            return self._writer.recorder.conclude(observation, self._pass_through(observation, outcome))
        self._refuse(observation, outcome)
        return self._writer.recorder.conclude(observation, outcome)

    def _refuse(self, observation: Observation, refusal: Verdict) -> None:
        exchange, address, state = observation.exchange, observation.address, self._state
        if unsent := self._writer.waiting.get(address.key):
            self._doubt_waiting(unsent, observation)
        if exchange.status in rules.REDIRECTS and address.site and requests.speaks_for_page(observation, state):
            self._follow(observation)
        elif removal.removes(observation, refusal, state):
            self._writer.withdrawals.remove(
                address, versions.time_of_removal(self._ledger.get(address.key), observation)
            )
            if exchange.status in removal.DENIED and not observation.origin and not state.is_indexed(address):
                self._ledger.edit(address.key).is_denied = True
        elif refusal.reason in _STANDING and state.is_indexed(address):
            self._writer.withdrawals.expel(address, exchange.time, refusal)
        elif exchange.status == 304 and requests.speaks_for_page(observation, state):
            entry = self._ledger.get(address.key)
            if entry.url and versions.confirms(entry, exchange.response_headers):
                self._writer.confirm(observation, None)
        elif refusal.reason in _LOST:
            entry = self._ledger.get(address.key)
            if not versions.confirms(entry, exchange.response_headers):
                self._writer.recorder.tell(PageEvent.IN_DOUBT, address)

    def _doubt_waiting(self, version: Version, observation: Observation) -> None:
        """A later exchange about a waiting page was refused."""
        address, exchange = observation.address, observation.exchange
        if observation.origin:
            self._ledger.edit(address.key).is_withheld = True
        elif not self._state.is_refreshed(address) and exchange.time >= version.observation.exchange.time:
            coded = exchange.body and coded_hash(exchange, address)
            is_same = coded == version.hashes.coded
            if not is_same and exchange.status < 500 and exchange.status != 304 and exchange.method != "HEAD":
                # Its text may have been replaced, and no fetch can tell.
                self._writer.withdrawals.supersede(address.key)

    def _follow(self, observation: Observation) -> None:
        """A redirect removes its page, and lists its target as a link does."""
        address, state = observation.address, self._state
        time = versions.time_of_removal(self._ledger.get(address.key), observation)
        if time < self._ledger.get(address.key).decided_at:
            return
        is_listed, was_indexed = state.is_listed(address), state.is_indexed(address)
        if removal.removes(observation, Verdict("redirect"), state):
            self._writer.withdrawals.remove(address, time)
            if was_indexed and not observation.origin:  # It may lead to a login, which our own fetches pass by.
                self._ledger.edit(address.key).is_denied = True
        target = references.redirect_target(observation)
        if target and not rules.inside_fetch(observation) and not state.is_indexed(address):
            self._lister.list_redirect(address, [target.key], is_listed=is_listed)

    def _pass_through(self, observation: Observation, page: LinksOnly) -> Verdict:
        """The page is no result. Unless it says noindex, it lists its links as a redirect lists its target."""
        address, state, verdict = observation.address, self._state, Verdict(page.reason)
        is_latest = observation.exchange.time >= self._ledger.get(address.key).decided_at
        withheld = rules.first_refusal(_PUBLISHED_IF_LISTED, observation, state)
        is_listed = not rules.unlisted(observation, state)
        self._refuse(observation, verdict)
        is_followed = page.reason in removal.ONLY_FOLLOWED and is_latest and not withheld
        if is_followed and address.site and not (rules.inside_fetch(observation) or state.is_indexed(address)):
            back = references.came_from(observation)
            targets = [key for key in page.links if key != back or state.is_vouched_for(key)]
            self._lister.list_redirect(address, targets, is_listed=is_listed)
        return verdict
