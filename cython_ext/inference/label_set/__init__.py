"""Inference over sets of labels."""
