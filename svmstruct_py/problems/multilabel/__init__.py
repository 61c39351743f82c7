"""A set of labels for each vector."""

from svmstruct_py.problems.multilabel.problem import MultilabelProblem

__all__ = ["MultilabelProblem"]
