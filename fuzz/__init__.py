"""Fuzzing the readers and the model loaders, and running anything under the sanitizers."""
