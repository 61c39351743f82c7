"""Inference over clusterings."""
