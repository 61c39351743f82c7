"""Inference over parse trees."""
