"""Benchmarks on real data. Run them with `make bench`."""
