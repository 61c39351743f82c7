"""Looking inside a model: its weights by name."""
