"""Inference over dependency trees."""
