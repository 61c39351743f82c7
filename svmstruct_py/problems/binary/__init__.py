"""Two classes: the classification SVM, and losses over the whole sample."""

from svmstruct_py.problems.binary.problem import BinaryProblem

__all__ = ["BinaryProblem"]
