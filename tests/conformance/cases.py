"""Every registered problem and learner, and the problems' samples.

A problem's sample is its class's attribute `conformance_sample`, or else the module of its name
in samples/. It has:

text              a tiny training file
disguised         that file with other answers, and the same inputs
examples          a few (x, y) pairs in memory
outputs           outputs(problem, x) lists every output of x, given the trained `model.problem`
settings          optional: the problem's options
answers           optional: answers(text) picks them from predictions that repeat their input
likelihood_scale  optional: multiplies Ψ in a likelihood

Ψ and the loss are the hooks `psi` and `loss` of `model.problem`. A problem without them puts
functions of those names in its sample. One whose outputs cannot be listed, or whose slacks
are not one an example, gives `constraints()` in place of `outputs`: every
(slack's number, vector, bound) of the SVM. One with latent outputs gives `constraints_at(w)`,
for those that w prefers.

A learner that converges slowly sets `conformance_gap` to the smallest gap to be asked of it.
"""

from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec

import numpy as np
import pytest
from scipy import sparse

from support import reference
from svmstruct_py import UsageError, learn, registry

C = 3.0


def learner_names():
    installed = entry_points(group="svmstruct_py.learners").names
    return list(dict.fromkeys([*registry.LEARNERS, *sorted(installed)]))


def problem_names():
    installed = entry_points(group=registry.ENTRY_POINTS).names
    return list(dict.fromkeys([*registry.PROBLEMS, *sorted(installed)]))


def sample_of(problem):
    if sample := getattr(registry.find_problem(problem), "conformance_sample", None):
        return sample
    if not find_spec(module := f"conformance.samples.{problem}"):
        pytest.fail(f"the problem {problem} has no sample; tests/conformance/cases.py says how.")
    return import_module(module)


class Pairing:
    def __init__(self, problem, learner):
        self.problem, self.learner, self.sample = problem, learner, sample_of(problem)
        self.tight_gap = getattr(registry.find_learner(learner), "conformance_gap", 1e-6)

    def learn(self, data=None, **options):
        """Return a model, or None if the pairing or an option is refused."""
        data = self.sample.examples if data is None else data
        options = getattr(self.sample, "settings", {}) | options
        try:
            return learn(data, self.problem, method=self.learner, threads=1, **options)
        except UsageError:
            return None

    def train(self, data=None, **options):
        """Give C to a learner that takes it, so that the features stay as they are."""
        model = self.learn(data, c=C, **options) or self.learn(data, **options)
        return model or pytest.skip("the learner refuses this problem or option")


class Definition:
    """A model's problem, in the form that `support.reference` enumerates."""

    def __init__(self, sample, model):
        self.sample, self.problem, self.size = sample, model.problem, len(model.w)
        self.w = model.w
        self.hooks = sample if hasattr(sample, "psi") else model.problem

    def outputs(self, x):
        return list(self.sample.outputs(self.problem, x))

    def loss(self, y, other):
        return float(self.hooks.loss(y, other))

    def psi(self, x, y):
        vector = self.hooks.psi(x, y)
        if sparse.issparse(vector):
            return vector.toarray().ravel()
        if hasattr(vector, "keys"):
            return np.bincount(np.array(list(vector), int), list(vector.values()), self.size)
        return np.asarray(vector, float)

    def constraints(self, *rule):
        if hasattr(self.sample, "constraints_at"):
            return self.sample.constraints_at(self.w)
        if hasattr(self.sample, "constraints"):
            return self.sample.constraints()
        return reference.all_constraints(self, self.sample.examples, *rule)


def each_pairing(test):
    test = pytest.mark.parametrize("problem", problem_names())(test)
    return pytest.mark.parametrize("learner", learner_names())(test)
