"""Samplers: the built-in one and vLLM."""
