"""LightningModules. None of them knows a domain."""
