"""One class of several for each vector."""

from svmstruct_py.problems.multiclass.problem import MulticlassProblem

__all__ = ["MulticlassProblem"]
