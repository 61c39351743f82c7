"""What the problems share whose inputs are feature vectors."""
