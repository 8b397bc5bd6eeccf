"""Essays written to a target score profile."""
