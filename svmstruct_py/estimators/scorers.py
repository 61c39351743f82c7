"""Estimators that give each row a number: a value, or a score to rank it by."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import check_consistent_length, column_or_1d

from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.datasets.frames import is_frame
from svmstruct_py.data_formats.records import Coded, grouped
from svmstruct_py.estimators.arrays import as_weights
from svmstruct_py.estimators.base import MatrixEstimator
from svmstruct_py.estimators.errors import DataError, naming_parameters
from svmstruct_py.problems.rank.queries import Queries
from svmstruct_py.problems.vector.examples import LabelledVectors

QID = "qid"
LARGEST_TARGET = 1e100


@dataclass(repr=False, eq=False, kw_only=True)
class Scorer(MatrixEstimator):
    def predict(self, X: Any) -> Floats:
        """Return a number for each row."""
        vectors = self._vectors(X)
        with self._pool() as pool:
            return np.asarray(self._problem.values(vectors, self.model_.w, pool))

    @property
    def coef_(self) -> Floats:
        return np.asarray(self._by_column(1)[0])

    @property
    def intercept_(self) -> float:
        return float(self._problem.intercept(self._model.w))


@dataclass(repr=False, eq=False, kw_only=True)
class Regressor(RegressorMixin, Scorer):  # type: ignore[misc]
    """Support vector regression. `tube` is SVR's epsilon; `epsilon` here is the tolerance.

    The parameters are the options of `svmstruct learn --problem regression`. C multiplies the mean
    loss, so SVR's C is C / n_samples. None scales it, and the tube, to the data.
    """

    _problem_name = "regression"

    tube: float | None = None
    cost_factor: float = 1.0
    bias: str = "free"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "Regressor":
        """Train on a dense or sparse matrix, or a data frame."""
        vectors, y, schema = self._training_vectors(X, y, y_numeric=True)
        values, codes = np.unique(_as_numbers(y), return_inverse=True)
        targets, weights = (
            Coded(codes.astype(np.int32), values.tolist()),
            as_weights(sample_weight, len(y)),
        )
        self._train(LabelledVectors(vectors, targets, weights, schema=schema), weights)
        return self


@dataclass(repr=False, eq=False, kw_only=True)
class Ranker(Scorer):
    """A score that orders the rows of each query by their grades y.

    The parameters are the options of `svmstruct learn --problem rank`. `qid` has each row's query,
    in any order; so may a data frame's column "qid". With neither, all rows are one query.
    """

    _problem_name = "rank"

    loss: str = "swapped-pairs"
    k: int | None = None
    gain: str = "linear"
    no_relevant: str = "zero"

    def fit(self, X: Any, y: Any, qid: Any = None, sample_weight: Any = None) -> "Ranker":
        """A pair counts as the product of its rows' weights."""
        X, qid = _without_qid(X, qid)
        vectors, y, schema = self._training_vectors(X, y, y_numeric=True)
        if len(y) < 2:
            raise DataError("1 sample has no pair to rank.")
        weights, self.has_queries_ = as_weights(sample_weight, len(y)), qid is not None
        queries = Queries.of(vectors, _as_numbers(y), *_queries(qid, y), weights)
        self._train(replace(queries, schema=schema))
        return self

    def predict(self, X: Any) -> Floats:
        """Return a score for each row. The larger, the earlier it stands in its query."""
        return super().predict(_without_qid(X, None)[0])

    def score(self, X: Any, y: Any, qid: Any = None) -> float:
        """Return the loss's measure: NDCG at k, MAP, or the share of pairs that are not swapped."""
        X, qid = _without_qid(X, qid)
        vectors, grades = self._vectors(X), _as_numbers(column_or_1d(y))
        check_consistent_length(X, grades)
        if qid is None and self.has_queries_:
            hint = 'In a search, give X a column "qid", or route it with set_score_request.'
            raise DataError("fit had qid, so score needs it too.", hint=hint)
        queries, problem = Queries.of(vectors, grades, *_queries(qid, grades)), self._problem
        with self._pool() as pool, naming_parameters():
            value = problem.score(queries, self.model_.w, pool).measures[problem.measure]
        return float(value if problem.is_greater_better(problem.measure) else 1 - value)


def _as_numbers(y: Any) -> Floats:
    numbers = np.asarray(y, np.float64)
    if not (np.abs(numbers) <= LARGEST_TARGET).all():
        raise DataError("y must be finite, and at most 1e100.")
    return numbers


def _without_qid(X: Any, qid: Any) -> tuple[Any, Any]:
    if not is_frame(X) or QID not in list(X.columns):
        return X, qid
    return X[[name for name in X.columns if name != QID]], X[QID] if qid is None else qid


def _queries(qid: Any, y: Any) -> tuple[Indices, Indices]:
    """Return an order that brings each query's rows together, and where each starts in it."""
    if qid is None:
        return np.arange(len(y)), np.array([0, len(y)])
    check_consistent_length(y, qid := column_or_1d(qid))
    names = Coded.of(qid.tolist())
    if any(name is None or (name == name) is not True for name in names.names):
        raise DataError("qid has a missing value.")
    return grouped(names.codes.astype(np.int64))
