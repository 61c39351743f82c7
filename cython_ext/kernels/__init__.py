"""Kernel functions and their matrices."""
