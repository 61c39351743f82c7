"""Inference over the classes and orders of vectors."""
