"""Models and checkpoints, ours and the originals'."""
