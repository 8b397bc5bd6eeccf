"""The types through which domains, modules and scorers meet."""
