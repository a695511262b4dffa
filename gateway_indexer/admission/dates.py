"""Dates in HTTP headers."""

from datetime import UTC
from email.utils import parsedate_to_datetime


def parse_date(value: str) -> int:
    """Microseconds since 1970, or 0 if the value is no date after that."""
    try:
        date = parsedate_to_datetime(value)
        return max(0, int(date.replace(tzinfo=date.tzinfo or UTC).timestamp())) * 1_000_000
    except (ValueError, OverflowError):
        return 0
