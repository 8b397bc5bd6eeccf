"""Intervals, agreement, scoring and the report page. None of it knows a subject."""
