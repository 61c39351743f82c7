"""The learners' inner loops."""
