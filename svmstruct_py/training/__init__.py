"""From data to weights: the run loop, checkpoints, tuning and clusters."""
