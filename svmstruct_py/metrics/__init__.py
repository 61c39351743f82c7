"""What `evaluate` reports."""
