"""The vocabulary of the whole: problem, learner, objective, certificate, model."""
