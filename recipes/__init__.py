"""Recipes that ship with swim."""
