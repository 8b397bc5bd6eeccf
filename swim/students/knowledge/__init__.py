"""The knowledge model: the odds of each answer, from the problem, a student's earlier answers and the time since."""
