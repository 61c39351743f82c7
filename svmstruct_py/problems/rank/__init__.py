"""An order for the lines of each query."""

from svmstruct_py.problems.rank.problem import RankProblem

__all__ = ["RankProblem"]
