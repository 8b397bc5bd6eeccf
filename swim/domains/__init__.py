"""One package for each kind of student work."""
