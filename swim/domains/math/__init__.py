"""Answers to mathematics problems."""
