"""A number for each vector."""

from svmstruct_py.problems.regression.problem import RegressionProblem

__all__ = ["RegressionProblem"]
