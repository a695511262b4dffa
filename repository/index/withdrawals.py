"""What a node remembers of withdrawn text, so that a page that arrives later does not bring back a quotation."""

from msgspec import Struct
from msgspec.structs import replace

from repository.text.lost_text import LostText

MAX_RECENT = 512
"""Pages that were removed or edited. Only a version that was already on its way can quote them."""
MAX_BLOCKED = 4096
MAX_STORED_RUNS = 256


class Withdrawal(Struct, array_like=True):
    lost: LostText
    sites: tuple[str, ...]
    """Those whose pages it may cut."""
    time: int = 0
    """It cuts versions that were captured until then."""
    block: tuple[str, str] | None = None
    """While this block stands, it cuts every version."""

    def shortened(self) -> "Withdrawal":
        return replace(self, lost=self.lost.shortened(MAX_STORED_RUNS))


def remember(table: dict[int, Withdrawal], news: dict[int, Withdrawal]) -> None:
    """Both are by `link_key`. Past a limit, the oldest of that kind are dropped."""
    for link, new in news.items():
        if (old := table.pop(link, None)) and old.lost != new.lost:
            new = replace(new, lost=new.lost.joined(old.lost, MAX_STORED_RUNS))
        table[link] = new
    if news and len(table) > MAX_RECENT:
        recent = [link for link, withdrawal in table.items() if not withdrawal.block]
        blocked = [link for link, withdrawal in table.items() if withdrawal.block]
        for link in recent[:-MAX_RECENT] + blocked[:-MAX_BLOCKED]:
            del table[link]
