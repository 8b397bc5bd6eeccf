"""Error checkers and linguistic measures."""
