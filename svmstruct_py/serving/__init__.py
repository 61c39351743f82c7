"""Prediction for a few inputs at a time, in one compiled call and without NumPy."""
