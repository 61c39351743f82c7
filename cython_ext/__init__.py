"""Compiled kernels: arrays in, arrays out; no files, no printing. Private, but for `api`."""
