"""Opening stored models, and guarding the files that outputs would replace."""
