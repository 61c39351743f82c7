"""Examples and predictions, a module for each format."""
