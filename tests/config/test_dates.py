from datetime import datetime

import pytest

from forge.config.dates import millis

NOW = datetime(2026, 3, 11, 15, 30)  # a Wednesday


@pytest.mark.parametrize(
    ("typed", "first", "after"),
    [
        ("Yesterday", "2026-03-10", "2026-03-11"),
        ("monday", "2026-03-09", "2026-03-10"),
        ("wed", "2026-03-11", "2026-03-12"),
        ("last wednesday", "2026-03-04", "2026-03-05"),
        ("last week", "2026-03-02", "2026-03-09"),
        ("last month", "2026-02-01", "2026-03-01"),
        ("2025-12", "2025-12-01", "2026-01-01"),
        ("2026/1/5", "2026-01-05", "2026-01-06"),
        (" 2026-01-05 ", "2026-01-05", "2026-01-06"),
        ("March 3rd", "2026-03-03", "2026-03-04"),
        ("24 dec", "2025-12-24", "2025-12-25"),
        ("Jan 5, 2025", "2025-01-05", "2025-01-06"),
        ("2d", "2026-03-09T15:30", None),
        ("an hour ago", "2026-03-11T14:30", None),
        ("90 mins", "2026-03-11T14:00", None),
        ("2026-01-05T09:00Z", "2026-01-05T09:00Z", None),
    ],
)
def test_a_date_is_a_span(typed, first, after):
    start, end = (datetime.fromisoformat(each).timestamp() * 1000 for each in (first, after or first))
    assert (millis(typed, now=NOW), millis(typed, end=True, now=NOW)) == (start, end - bool(after))


@pytest.mark.parametrize("typed", ["", "3", "3m", "3ms", "1/2/2026", "2026-02-30", "soon", "999999y", "\0"])
def test_what_is_unclear_is_refused(typed):
    with pytest.raises(ValueError, match="such as yesterday"):
        millis(typed)
