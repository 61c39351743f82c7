"""An alignment for each pair of sequences."""

from svmstruct_py.problems.align.problem import AlignProblem

__all__ = ["AlignProblem"]
