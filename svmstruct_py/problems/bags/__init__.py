"""One of two labels for each bag of vectors: multiple-instance learning."""

from svmstruct_py.problems.bags.problem import BagsProblem

__all__ = ["BagsProblem"]
