"""Second-language writing: learners' essays, and their teachers' corrections as guidance."""
