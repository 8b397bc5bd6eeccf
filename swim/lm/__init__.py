"""Language models: loading, chat rendering, prefix-tree log-probabilities and sampling."""
