"""Kernels: their settings, their matrices, and the spaces that they put the inputs in."""
