"""Speed and memory, measured beside peers. See docs/performance.md."""
