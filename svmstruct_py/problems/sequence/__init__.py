"""Tagging sequences."""

from svmstruct_py.problems.sequence.problem import SequenceProblem

__all__ = ["SequenceProblem"]
