"""What a problem offers a learner: inference that is bound to a training set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from svmstruct_py.core.box import NO_BOX, Box
from svmstruct_py.core.hard_constraints import HardConstraints
from svmstruct_py.core.kernel_matrix import KernelMatrix
from svmstruct_py.core.objective import Scale
from svmstruct_py.core.sparse_vector import SparseVector, Weights, side_by_side
from svmstruct_py.cython_ext.api.likelihood import Likelihood
from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices, Mask
from svmstruct_py.cython_ext.inference.chain.oracle import Chains
from svmstruct_py.cython_ext.kernels.points import Points

Inference = Literal["exact", "pruned", "relaxed", "estimate"]


@dataclass(eq=False, repr=False)
class Margins:
    """A task's mean slack, where it is  Σ weight * max(0, bound - sign * score)  over the rows.

    w ends with the weight of a feature whose value is `bias`. A `free` bias is not in w.
    Under a kernel, a row is one of its points, or one less another. `start` is α to go on from.
    """

    rows: FeatureRows
    signs: Floats
    bounds: Floats
    weights: Floats
    bias: float
    free: bool
    start: Floats | None = None

    def squared_lengths(self, matrix: KernelMatrix | None) -> Floats:
        if matrix is None:
            return self.rows.squared_norms()
        offsets, points = self.rows.arrays()[0], self.rows.arrays()[1].astype(np.int64)
        first = points[offsets[:-1]]
        last = points[offsets[1:] - 1]
        diagonal = matrix.sources.diagonal()
        if len(points) == self.rows.n_rows:
            return diagonal[first]
        return np.asarray(
            diagonal[first] + diagonal[last] - 2 * matrix.sources.between(first, last)
        )


@dataclass(eq=False, repr=False)
class Fit:
    """A solution of `margins`, row by row. Only the coordinate solver gives α."""

    margins: Margins
    scores: Floats
    alphas: Floats | None
    bounded: Mask  # α is as large as it may be

    @property
    def slacks(self) -> Floats:
        return np.maximum(self.margins.bounds - self.margins.signs * self.scores, 0)


class LabelMargins(NamedTuple):
    """An example's slack, where it is the sum over a few labels of  max(0, 1 - sign * score).

    If `squared`, it is that of their squares. w is (features, labels), and then the weights of a
    feature whose value is `bias`.
    """

    rows: FeatureRows
    truth: Mask  # by row and label: the sign is 1
    bias: float
    squared: bool


class Factors(NamedTuple):
    """A task's examples as chains, with a loss by (true label, label) that adds up along them."""

    chains: Chains
    truth: Codes
    losses: Floats


class Shrinking(Protocol):
    """A search of one large example that can be confined to the rows it is likely to get wrong.

    It is then quicker. What it finds is still a constraint, but may not be the most violated.
    """

    def active_rows(self, most: int) -> Mask:
        """Return the rows that matter near the last search's w.

        They suffice to repeat it, unless that takes many more than `most`.
        """

    def restrict(self, rows: Mask | None) -> None:
        """Confine the search to these rows. None frees it."""


@dataclass(eq=False, repr=False)
class KernelRows:
    """The oracle's w starts with the scores of the matrix's rows, `width` for each.

    The model's weights have the coefficients of the rows in their place.
    """

    matrix: KernelMatrix
    width: int = 1
    starts: Indices | None = None  # each example's rows; by default one each

    def points(self, n_examples: int) -> Points:
        """Return the kernel as working sets need it: between the rows of each example."""
        n_rows, starts = self.matrix.n_rows, self.starts
        if starts is None:
            starts = np.arange(n_rows + 1) if n_examples == n_rows else np.array([0, n_rows])
        return self.matrix.within(starts)


class Hints(NamedTuple):
    """What helps a learner to choose its ways. None of it changes the optimum."""

    slow: bool = False  # inference costs far more than a step on the working set
    large_cuts: bool = False  # 1-slack is faster, as when one constraint involves thousands of rows
    epsilon: float | None = None  # stops a run that is given no rule, in place of the gap
    passes: int | None = None  # of n-slack between two searches, if it is `slow`


NO_HINTS = Hints()


@dataclass(eq=False, repr=False)
class Task:
    """A training set, ready for a learner. The oracle may have extra slacks at its end.

    Relaxed `inference` is exact over a larger set, of fractional outputs. Pruned
    inference is exact over a smaller one, of the outputs that an earlier stage has left.
    """

    oracle: Oracle
    costs: Floats  # one for each training example
    scale: Scale
    inference: Inference = "exact"
    kernel: KernelRows | None = None
    hints: Hints = NO_HINTS
    # Another view of the oracle's constraints, for a solver that is quicker with it.
    structure: Margins | LabelMargins | Factors | Shrinking | None = None
    # The same objective as a sum of small ones, which are quicker to solve one by one.
    parts: "Tasks | None" = None
    # Changes the model's weights in what the objective leaves open; also gets the oracle's w.
    complete: Callable[[Floats, Floats], None] | None = None
    # Gives the task to solve next, if any, as in transduction. The result is then `local`.
    revise: Callable[[Fit], "Task | None"] | None = None
    # Gives the task with the latent outputs that the oracle's w prefers, or None if they are these.
    impute: Callable[[Floats], "Task | None"] | None = None
    # If `impute` gave this task: rows of (example, place). An earlier piece that spans none of them
    # must still be a constraint, as must any other example's cut. With None, only w is carried on.
    changed: Indices | None = None
    # Gives the solver for a C, if the examples are on other machines.
    solver: Callable[[float], Any] | None = None
    hard: HardConstraints | None = None
    # Holds the slacks at a w against other hooks than the search, and returns them corrected.
    audit: Callable[[Floats, Floats], Floats] | None = None

    @property
    def matrix(self) -> KernelMatrix | None:
        return self.kernel.matrix if self.kernel else None

    @property
    def box(self) -> Box:
        return self.hard.box if self.hard else NO_BOX

    @property
    def margins(self) -> Margins | None:
        return self.structure if isinstance(self.structure, Margins) else None

    @property
    def factors(self) -> Factors | None:
        return self.structure if isinstance(self.structure, Factors) else None

    @property
    def shrinking(self) -> Shrinking | None:
        own = self.structure
        return None if isinstance(own, Margins | LabelMargins | Factors) else own

    @property
    def exact(self) -> bool:
        return self.inference != "estimate"

    @property
    def may_miss(self) -> bool:
        """Say whether the search is approximate, or is exact only by a plug-in's word."""
        return not self.exact or self.audit is not None

    @property
    def convex(self) -> bool:
        return self.matrix is None or self.matrix.sources.definite

    @property
    def certificate_kind(self) -> str:
        if self.impute and not self.exact:
            return "local estimate"
        return "local" if self.revise or self.impute or not self.convex else self.inference

    def shares(self, n_examples: int) -> Floats:
        """Return each slack's share of C, in a training set of this size."""
        n_extra = self.oracle.n_examples - len(self.costs)
        return np.concatenate([self.costs, np.ones(n_extra)]) / n_examples

    def table_of(self, vector: Floats) -> Floats:
        """Return a view of the entries that are under the kernel."""
        assert self.kernel is not None
        return vector[: self.kernel.matrix.n_rows * self.kernel.width].reshape(
            -1, self.kernel.width
        )

    def image(self, coefficients: Floats) -> Floats:
        """Return the w that the oracle reads for these coefficients."""
        if self.matrix is None:
            return coefficients
        w = coefficients.copy()
        self.table_of(w)[:] = self.matrix.combine(self.table_of(coefficients))
        return w


@dataclass(eq=False, repr=False)
class Tasks:
    """Tasks that share their data and no weight.

    The whole w is a table, of which each has its `widths` of columns in turn; by default one.
    """

    names: Sequence[str]
    make: Callable[[int], Task]
    scale: Scale
    threaded: bool  # each task keeps all threads busy by itself
    widths: Sequence[int] = ()

    def join(self, weights: Sequence[Weights]) -> SparseVector:
        return side_by_side(weights, self.widths or [1] * len(weights))

    def column(self, w: Floats, number: int) -> Floats:
        """Return one task's weights, from what `join` gave."""
        widths = self.widths or [1] * len(self.names)
        first = sum(widths[:number])
        return w.reshape(-1, sum(widths))[:, first : first + widths[number]].flatten()


@dataclass(eq=False, repr=False)
class LikelihoodTask:
    """A training set, ready for the CRF. `support` is that option, or marks the free weights."""

    likelihood: Likelihood
    costs: Floats
    scale: Scale
    support: str | Mask | None = "all"
    exact: bool = True
    convex: bool = True  # it is not if the true outputs are only partly known
    pruned: bool = False

    @property
    def certificate_kind(self) -> str:
        if not self.convex:
            return "local"
        return "pruned" if self.pruned else "exact" if self.exact else "estimate"


@dataclass(eq=False, repr=False)
class CountTask:
    """A training set's events, counted. The function takes the smoothing, or None for its own."""

    log_probabilities: Callable[[float | None], Floats]
    certificate_kind = "none"


Work = Task | Tasks | LikelihoodTask | CountTask
