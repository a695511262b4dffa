"""Notes which pages a link or a redirect lists."""

from collections import deque
from collections.abc import Iterable, Sequence

from gateway_indexer.admission import references
from gateway_indexer.admission.observation import Observation, PageAddress
from gateway_indexer.pipeline.waiting import WaitingRoom
from gateway_indexer.state.site_state import SiteState

_REDIRECT_BYTES = 1024
_TARGET_BYTES = 48


class Lister:
    def __init__(self, state: SiteState) -> None:
        self.redirects: WaitingRoom[tuple[PageAddress, Sequence[int]]] = WaitingRoom()
        """From URLs that are not listed yet, each with the key of its target. A page that is only followed has many."""
        self.newly_listed: deque[int] = deque()
        self._state, self._listings = state, state.listings

    def next_listed(self) -> int:
        """Take a key from `newly_listed`. If a redirect from there has waited, that lists its target in turn."""
        key = self.newly_listed.popleft()
        if (redirect := self.redirects.get(key)) and self._state.is_listed(redirect[0]):
            self.redirects.take([key])
            self._follow(*redirect)
        return key

    def list_links(self, observation: Observation, targets: Sequence[int]) -> None:
        """A link to where the visitor came from may be a "back" link, made for this visitor, to a draft."""
        back = references.came_from(observation)
        if back and not self._state.is_vouched_for(back) and back in targets:
            self._list(observation.address.key, [target for target in targets if target != back], unconfirmed=back)
        else:
            self._list(observation.address.key, targets)

    def confirm_links(self, observation: Observation) -> None:
        """Such a link is the page's own if a visitor from elsewhere gets it too."""
        key = observation.address.key
        if (target := self._listings.unconfirmed_link(key)) and target != references.came_from(observation):
            self._list(key, [*self._listings.links(key), target])

    def list_redirect(self, source: PageAddress, targets: Sequence[int], *, is_listed: bool) -> None:
        self.redirects.take([source.key])
        if is_listed:
            self._follow(source, targets)
        else:
            size = _REDIRECT_BYTES + 2 * len(source.url) + _TARGET_BYTES * len(targets)
            self.redirects.add(source.key, (source, targets), size, source.host)

    def unlist_links(self, source: int) -> None:
        self._listings.set_links(source, ())

    def _follow(self, source: PageAddress, targets: Sequence[int]) -> None:
        """A page that had links already may now be a home page, and so no longer wait for its cache marks."""
        marks = self._state.home_marks
        self._list(source.key, targets)
        marks.forget_redirects()
        if marks.is_home(source):
            self.newly_listed.extend(marks.homes(source))

    def _list(self, source: int, targets: Iterable[int], unconfirmed: int = 0) -> None:
        self.newly_listed.extend(self._listings.set_links(source, targets, unconfirmed))
