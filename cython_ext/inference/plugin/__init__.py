"""Inference by a plug-in's Python hooks."""
