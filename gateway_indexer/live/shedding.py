"""What to give up when exchanges come faster than the pipeline can even look at them.

A dropped packet spoils every later page on its connection, and a shed exchange only itself. So when the ring is nearly
full, packets are still read, and what a later visit can make good is let go.
"""

from collections import Counter

from gateway_indexer.admission.rules import READABLE_TYPES
from gateway_indexer.exchanges.model import Exchange


def keep_urgent(exchanges: list[Exchange], verdicts: Counter[str], oddities: Counter[str]) -> list[Exchange]:
    """Errors, redirects and robots.txt can take pages out of the index, so they are kept. The rest are counted."""
    urgent = []
    for exchange in exchanges:
        if exchange.status not in (200, 304) or exchange.url.endswith("/robots.txt"):
            urgent.append(exchange)
        elif exchange.body is not None and exchange.media_type in READABLE_TYPES:
            verdicts["overloaded"] += 1
        else:
            oddities["exchange_shed"] += 1
    return urgent
