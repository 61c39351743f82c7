"""Labelling the nodes of any graph."""

from svmstruct_py.problems.graph.problem import GraphProblem

__all__ = ["GraphProblem"]
