"""Measures sotopia-env beside its peers. Run `python -m benchmarks`; docs/performance.md gives the methods."""
