"""The traffic report, over the period that the operator picks."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta

from repository.api.backend import Backend
from repository.errors import Error
from repository.report import charts
from repository.report.model import ReportRequest

_PERIODS = {"Today": 1, "7 days": 7, "30 days": 30, "12 months": 365}


def read(backend: Backend, fields: Mapping[str, str]) -> dict[str, object]:
    try:
        first, last = (date.fromisoformat(text) if (text := fields.get(name)) else None for name in ("since", "until"))
        limit = int(fields.get("limit") or 10)
    except ValueError:
        raise Error("give each day as 2026-01-31, and the length of the lists as a number") from None
    report = backend.report(ReportRequest.of_days(limit, first, last))
    today = datetime.now(UTC).date()
    return {
        "periods": {name: str(today - timedelta(days - 1)) for name, days in _PERIODS.items()} | {"All time": ""},
        "limit": limit,
        "period": charts.period(report),
        "behind": report.behind,
        "figures": charts.figures(report),
        # The page of sites explains refusals, page by page.
        "charts": [chart for chart in charts.charts(report) if chart.title != charts.REFUSALS],
    }
