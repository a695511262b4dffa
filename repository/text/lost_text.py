"""What a page loses when it is edited or removed, in a form that finds its quotations and cannot be read back."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from repository.model import Page
from repository.text.quote_hashes import MAX_WORDS, HashSet, distinct, hash_set, lost_runs, name_hashes, name_words
from repository.text.quotes import MAX_LEADS, PageBlocks
from repository.text.shingles import word_hashes


class LostText(Struct, array_like=True, dict=True):
    """It is stored. Each `bytes` is an array of 32-bit hashes."""

    runs: bytes
    """Of lost runs of words. Those that open a block come first."""
    lost_names: bytes
    names: bytes
    """Of the title and first heading, lost or not."""
    identity: int
    """Equal for copies of the page."""
    leads: bytes
    """Of the pages that it listed."""
    listed: tuple[int, int]
    """How many it listed in headings, and in all."""

    @cached_property
    def sets(self) -> tuple[HashSet, HashSet, HashSet, HashSet]:
        """Made once for all the pages that link to this one."""
        return hash_set(self.runs), hash_set(self.lost_names), hash_set(self.names), hash_set(self.leads)

    def joined(self, earlier: LostText, most_runs: int) -> LostText:
        runs, lost_names = (self.runs + earlier.runs)[: 4 * most_runs], self.lost_names + earlier.lost_names
        names = (self.names + earlier.names)[: 4 * most_runs]
        return LostText(runs, lost_names[: 4 * most_runs], names, self.identity, self.leads, self.listed)

    def shortened(self, most_runs: int) -> LostText:
        return LostText(self.runs[: 4 * most_runs], self.lost_names, self.names, self.identity, self.leads, self.listed)


def lost_text(old: Page, remaining: Sequence[Page]) -> LostText | None:
    """What `old` says and none of the `remaining` pages does: its next version, or the page that it has moved to."""
    page = PageBlocks(old.text, old.spans, old.links)
    others = [PageBlocks(other.text, other.spans, other.links) for other in remaining]
    kept_words = {word for other in others for name in other.names() for word in name_words(name)}
    names = page.names()
    lost_names = distinct(name_hashes(names, kept_words))

    kept = {line for other in remaining for line in (*other.text.split(b"\n"), other.description.encode())}
    blocks = [old.description.encode(), *page.prose()]
    # An edit may rearrange a block and lose no word of it.
    changed = b"\n".join(sorted(kept.difference(blocks)))
    runs = lost_runs(blocks, kept, word_hashes(changed, 2 * MAX_WORDS))
    if not (runs or lost_names):
        return None
    leads = array("I", list(dict.fromkeys(link >> 32 for link in page.leads(0)))[:MAX_LEADS]).tobytes()
    return LostText(runs, lost_names, distinct(name_hashes(names)), page.identity(), leads, page.listed())
