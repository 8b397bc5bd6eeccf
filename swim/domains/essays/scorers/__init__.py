"""Models that give a text scores on a rubric."""
