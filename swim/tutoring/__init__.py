"""Students as a tutor meets them."""
