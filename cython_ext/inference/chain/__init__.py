"""Inference over tag sequences."""
