"""ASAP, the SWIM paper's corpus."""
