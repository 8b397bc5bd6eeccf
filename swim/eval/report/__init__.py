"""The page that compares runs. It knows no domain: each family of runs gives it sections."""
