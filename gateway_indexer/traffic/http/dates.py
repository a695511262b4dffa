"""Capture times, and dates as headers, pages and sitemaps write them."""

import re
import time
from datetime import UTC, datetime
from functools import lru_cache

SECOND = 1_000_000
"""Capture times and dates are in microseconds."""
DAY = 86_400 * SECOND
_LONGEST_DATE = 64
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")


def parse_date(value: str) -> int:
    """Microseconds since 1970, or 0 if the value is no date after that."""
    return _parse(value[:_LONGEST_DATE])


def parse_written_date(value: str) -> int:
    """The same for ISO 8601 too. A date without a zone is in UTC, and one without a time is at midnight."""
    value = value[: 2 * _LONGEST_DATE].strip()
    try:
        date = datetime.fromisoformat(value)
    except ValueError:
        if not (day := _YEAR_FIRST.match(value)):
            return parse_date(value) or parse_date(f"{value} 00:00")
        try:
            date = datetime(int(day[1]), int(day[2]), int(day[3]))
        except ValueError:
            return 0
    return max(0, int(date.replace(tzinfo=date.tzinfo or UTC).timestamp())) * SECOND


@lru_cache(maxsize=1024)
def _parse(value: str) -> int:
    if not value:
        return 0
    from email.utils import parsedate_to_datetime  # Here, to keep start-up short.

    try:
        date = parsedate_to_datetime(value)
        return max(0, int(date.replace(tzinfo=date.tzinfo or UTC).timestamp())) * SECOND
    except (ValueError, OverflowError):
        return 0


def now() -> int:
    """The time on the clock that stamps packets, in microseconds."""
    return time.time_ns() // 1000
