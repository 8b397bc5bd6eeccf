"""Pieces of configuration that recipes and users combine."""
