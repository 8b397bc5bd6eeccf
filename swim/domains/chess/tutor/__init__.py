"""A chess tutor, trained against a simulated player."""
