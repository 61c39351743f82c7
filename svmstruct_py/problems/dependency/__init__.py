"""Dependency parsing."""

from svmstruct_py.problems.dependency.problem import DependencyProblem

__all__ = ["DependencyProblem"]
