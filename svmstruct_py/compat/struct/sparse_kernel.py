"""Kernel classifiers with few basis vectors."""

from dataclasses import replace

import numpy as np

from svmstruct_py.compat.struct.learn import fit
from svmstruct_py.core.model import Model
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.statistics import run_alone
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.features.ids import FeatureIds
from svmstruct_py.features.kernels.bases import choose_basis, pursue
from svmstruct_py.features.kernels.kernel import Kernel
from svmstruct_py.features.kernels.spaces import KernelSpace
from svmstruct_py.learners.svm.learner import SvmSolution
from svmstruct_py.problems.binary import BinaryProblem
from svmstruct_py.problems.vector.examples import LabelledVectors
from svmstruct_py.training.plan import Plan

# The exact problem that guides the choice is solved on at most this many examples.
MOST_EXAMPLES = 40_000


def fixed_basis(
    problem: BinaryProblem, candidates: Vectors, how: str, size: int, pool: Pool
) -> Vectors:
    """Choose a basis before training, with no regard to the labels."""
    features = run_alone(FeatureIds.learn(lambda _: candidates))
    rows = features.rows(candidates)
    kernel = run_alone(Kernel.fitted(problem.settings, lambda _: rows))
    return features.vectors(run_alone(choose_basis(lambda _: rows, kernel, how, size, 0), pool))


def fit_sparse(
    problem: BinaryProblem, examples: LabelledVectors, plan: Plan, pool: Pool, size: int, free: bool
) -> tuple[Model, SvmSolution]:
    """Solve exactly, pursue that w with `size` vectors, and solve again in their span.

    If `free`, the vectors need not be training examples.
    """
    guide = BinaryProblem(**problem.settings)
    sample = examples
    if len(examples) > MOST_EXAMPLES:
        rows = np.random.default_rng(plan.seed).choice(len(examples), MOST_EXAMPLES, replace=False)
        labels = Coded(examples.labels.codes[rows], examples.labels.names).compacted()
        sample = replace(examples, vectors=examples.vectors.take(rows), labels=labels)
        sample = replace(sample, costs=examples.costs[rows])
        if k := guide.settings["k"]:
            guide.settings["k"] = max(k * len(sample) // len(examples), 1)
    model, solution = fit(guide, sample, plan, pool)
    space = guide.space
    assert isinstance(space, KernelSpace)
    if sample is examples and space.size <= size:
        return model, solution
    basis: Vectors = guide.features.vectors(
        pursue(space.support.rows, space.kernel, model.w[:-1], size, free, pool)
    )
    problem.basis = basis
    return fit(problem, examples, plan, pool)
