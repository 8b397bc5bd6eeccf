"""Essays in the user's own table: drafting a rubric, reading and scoring."""
