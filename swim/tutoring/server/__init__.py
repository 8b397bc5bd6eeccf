"""A classroom behind OpenAI's chat API."""
