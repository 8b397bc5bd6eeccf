"""How a study's figures are put on the page."""
