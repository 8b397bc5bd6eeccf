"""Timed practice logs: who answered what, when, and whether it was right."""
