"""A partition for each set of items."""

from svmstruct_py.problems.cluster.problem import ClusterProblem

__all__ = ["ClusterProblem"]
