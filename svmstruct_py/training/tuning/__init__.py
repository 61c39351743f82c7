"""Choosing C on examples that training did not see."""
