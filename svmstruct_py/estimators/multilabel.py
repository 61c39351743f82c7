"""The estimator that gives each row a set of labels."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.problem import Decoding
from svmstruct_py.cython_ext.base.arrays import Floats, Mask
from svmstruct_py.data_formats.records import Coded, offsets_of
from svmstruct_py.estimators.arrays import as_weights
from svmstruct_py.estimators.base import Estimator, MatrixClassifier
from svmstruct_py.estimators.errors import DataError
from svmstruct_py.problems.vector.examples import LabelledVectors

# The score of a label that was never on in training. The model does not have it.
NEVER = -1.0


@dataclass(repr=False, eq=False, kw_only=True)
class MultilabelClassifier(MatrixClassifier):
    """A set of labels, as a row of an indicator matrix, with weights for pairs of labels.

    The parameters are the options of `svmstruct learn --problem multilabel`. C multiplies the mean
    number of wrong labels, so LinearSVC's C is C / n_samples. None scales it to the data.
    """

    _problem_name = "multilabel"

    loss: str | None = None
    pairs: str | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "MultilabelClassifier":
        """Train on a matrix of features and one of 0 and 1, each dense or sparse."""
        vectors, y, schema = self._training_vectors(X, y, multi_output=True)
        y = y.toarray() if sparse.issparse(y) else y
        values = _off_and_on(y)
        on = y == values[1]
        weights = as_weights(sample_weight, len(on))
        if self.loss == "macro-f1" and np.ptp(weights[weights > 0]):
            raise UsageError("loss='macro-f1' is over the whole sample, so it takes no weights.")
        # Scorers would take the labels' numbers, if there were two, for a binary problem.
        self.classes_ = np.tile(values, (on.shape[1], 1))
        examples = LabelledVectors(vectors, _as_sets(on), weights, schema=schema)
        self._train(examples, weights)
        return self

    def predict(self, X: Any) -> Any:
        """Return each row's best set, as a dense indicator matrix."""
        on = self._by_label(self._decide(X)[0], False)
        return self.classes_[0].take(on)

    def decision_function(self, X: Any) -> Floats:
        """Return what each label adds to the score of the rest of the best set."""
        return self._by_label(self._decide(X)[1], NEVER)

    @available_if(Estimator._has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Return the probability that each label is on."""
        return self._by_label(self._decide(X, marginals=True)[1], 0.0)

    @property
    def coef_(self) -> Floats:
        return self._by_label(self._by_column(len(self._problem.labels)).T, 0.0).T

    @property
    def intercept_(self) -> Floats:
        problem = self._problem
        biases = self.model_.w[-problem.layout()[1] :][: len(problem.labels)]
        return self._by_label(problem.bias * biases, NEVER)

    @property
    def pair_coef_(self) -> Floats:
        """What two labels add when both are on, as a symmetric matrix."""
        problem, w = self._problem, self._model.w
        first, second = np.array(problem.labels.names)[np.asarray(problem.search.edges).T]
        table = np.zeros((len(self.classes_),) * 2)
        table[first, second] = table[second, first] = w[len(w) - len(first) :]
        return table

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class, tags.classifier_tags.multi_label = False, True
        tags.target_tags.single_output, tags.target_tags.multi_output = False, True
        return tags

    def _decide(self, X: Any, marginals: bool = False) -> tuple[Mask, Floats]:
        vectors, decoding = self._vectors(X), Decoding(marginals=marginals)
        with self._pool() as pool:
            on, scores = zip(
                *self._problem.decide(vectors, self.model_.weights, pool, decoding), strict=True
            )
        return np.vstack(on), np.vstack(scores)

    def _by_label(self, values: Floats | Mask, otherwise: float) -> Floats:
        """Widen the last axis from the model's labels to all the columns of y."""
        wide = np.full((*values.shape[:-1], len(self.classes_)), otherwise)
        wide[..., self._problem.labels.names] = values
        return wide


def _off_and_on(y: Any) -> Any:
    """Return the two values of an indicator matrix. They need not be 0 and 1."""
    check_classification_targets(y)
    values = np.unique(y)
    if y.ndim != 2 or len(values) > 2:
        raise DataError(
            "Only binary classification is supported. y must be a matrix of 0 and 1, "
            "with a column for each label.",
            hint="MultiLabelBinarizer makes one from sets of labels.",
        )
    if len(values) < 2:
        raise DataError("y has only one class: its entries are all alike.")
    return values


def _as_sets(on: Mask) -> Coded:
    """A label is its column's number. Only the distinct sets become Python objects."""
    packed = np.ascontiguousarray(np.packbits(on, axis=1))
    keys = packed.view(f"V{packed.shape[1]}")[:, 0]
    _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    distinct = on[firsts]
    labels, starts = distinct.nonzero()[1].tolist(), offsets_of(distinct.sum(axis=1)).tolist()
    return Coded(codes.astype(np.int32), [tuple(labels[a:b]) for a, b in pairwise(starts)])
