"""Inference over alignments."""
