"""What every scorer offers, and the baseline and calibration that any may be given."""
