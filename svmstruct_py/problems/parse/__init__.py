"""A tree for each tagged sentence."""

from svmstruct_py.problems.parse.problem import ParseProblem

__all__ = ["ParseProblem"]
