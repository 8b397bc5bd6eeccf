"""Check swim's GPU path on the device at hand, and time it: `python -m benchmarks.gpu --json FILE`."""
