"""Maximising and summing over outputs, a folder for each structure."""
