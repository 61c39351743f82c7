"""The public hooks, their adapter to `BatchProblem`, and their check."""
