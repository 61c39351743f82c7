"""Estimators that give each row one class."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import log_softmax
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from svmstruct_py.cython_ext.arrays import Floats
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.engine import Examples
from svmstruct_py.errors import UsageError
from svmstruct_py.estimators.arrays import as_weights, by_column, names_for, places_among
from svmstruct_py.estimators.base import Estimator, MatrixClassifier
from svmstruct_py.estimators.errors import DataError
from svmstruct_py.features.ids import FeatureIds
from svmstruct_py.kernels.spaces import Space
from svmstruct_py.model import Model
from svmstruct_py.options import Option, resolve
from svmstruct_py.problems.bias import BIAS_VALUE, bias_value
from svmstruct_py.problems.vectors import LabelledVectors

BIAS_OPTIONS = (Option("bias", "regularised", choices=("regularised", "none")), BIAS_VALUE)


@dataclass(repr=False, eq=False, kw_only=True)
class Classifier(MatrixClassifier):
    class_weight: Any = None

    def decision_function(self, X: Any) -> Floats:
        """Return a score for each row and class; for two classes, the second's less the first's."""
        vectors = self._vectors(X)
        with self._pool() as pool:
            scores = self._by_class(self._problem.decide(vectors, self.model_.w, pool)[1].T)
        return scores[0] if len(scores) == 1 else scores.T

    def predict(self, X: Any) -> Any:
        """Return each row's best class."""
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    @available_if(Estimator._has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`."""
        return np.asarray(log_softmax(self._scores(X), axis=1))

    @available_if(Estimator._has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Return each row's probabilities, in the order of `classes_`."""
        return np.asarray(np.exp(self.predict_log_proba(X)))

    @property
    def coef_(self) -> Floats:
        w, problem = self._linear_weights(), self._problem
        table = by_column(problem.features, w, problem.layout()[0], self.n_features_in_)
        return self._by_class(table)

    def _by_class(self, rows: Floats) -> Floats:
        """From a row for each column of the model's table to scikit-learn's rows."""
        raise NotImplementedError

    def _scores(self, X: Any) -> Floats:
        scores = self.decision_function(X)
        return scores if scores.ndim == 2 else np.column_stack([np.zeros_like(scores), scores])

    def _examples(self, X: Any, y: Any, sample_weight: Any) -> LabelledVectors:
        vectors, y = self._training_vectors(X, y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise DataError("y has only one class.")
        weights = as_weights(sample_weight, len(y))
        if self.class_weight is not None:
            factors = self._class_weights(y, codes, weights).take(codes)
            weights = as_weights(np.multiply(weights, factors), len(y))
        labels = Coded(codes.astype(np.int32), names_for(self.classes_))
        return LabelledVectors(vectors, labels, weights)

    def _class_weights(self, y: Any, codes: Any, weights: Floats) -> Floats:
        if self.class_weight != "balanced":
            return np.asarray(compute_class_weight(self.class_weight, classes=self.classes_, y=y))
        totals = np.bincount(codes, weights)
        return np.asarray(totals.mean() / np.where(totals > 0, totals, np.inf))


@dataclass(repr=False, eq=False, kw_only=True)
class BinaryClassifier(Classifier):
    """Two classes, trained for the measure that `loss` names: "hinge", "f1", "roc-area", ...

    The parameters are the options of `svmstruct learn --problem binary`. `pos_label` is the class
    that the measure is about, by default the later. C multiplies the mean loss, from 0 to 100, so
    SVC's C is 100 C / n_samples. None scales it to the data.
    """

    _problem_name = "binary"

    loss: Any = "hinge"
    beta: float | None = None
    k: int | None = None
    pos_label: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "BinaryClassifier":
        """Train on a dense or sparse matrix. Only the hinge loss takes weights."""
        examples = self._examples(X, y, sample_weight)
        classes = self.classes_.tolist()
        if len(classes) > 2:
            message = f"Only binary classification is supported. y has {len(classes)} classes."
            raise DataError(message, hint="Use MulticlassClassifier.")
        if self.pos_label is not None and self.pos_label not in classes:
            raise UsageError(f"pos_label is {self.pos_label!r}, but the classes are {classes}.")
        if self.loss != "hinge" and np.ptp(examples.costs):
            raise UsageError("only loss='hinge' takes sample or class weights.")
        positive = 1 if self.pos_label is None else classes.index(self.pos_label)
        name, constant = str(examples.labels.names[positive]), self._bias_value(examples.vectors)
        self._train(examples, examples.costs, positive=name, bias_value=constant)
        return self

    @property
    def intercept_(self) -> Floats:
        return self._by_class(np.array([self._problem.intercept(self._model.w)]))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _by_class(self, rows: Floats) -> Floats:
        return rows if self._problem.classes.positive == names_for(self.classes_)[1] else -rows


@dataclass(repr=False, eq=False, kw_only=True)
class MulticlassClassifier(Classifier):
    """One of several classes, trained jointly; by default as Crammer and Singer's SVM.

    The parameters are the options of `svmstruct learn --problem multiclass`, and a linear model
    has a bias. C multiplies the mean loss, from 0 to 100, so LinearSVC's C is C / (100 n_samples).
    None scales it to the data.
    """

    _problem_name = "multiclass"

    loss: str = "zero-one"
    cost_matrix: Any = None
    variant: str = "crammer-singer"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "MulticlassClassifier":
        """Train on a dense or sparse matrix."""
        examples = self._examples(X, y, sample_weight)
        self._train(examples, examples.costs)
        return self

    @property
    def intercept_(self) -> Floats:
        problem = self._problem
        width = len(problem.labels)
        return self._by_class(self.model_.w[-width:] if problem.has_priors else np.zeros(width))

    def _by_class(self, rows: Floats) -> Floats:
        rows = rows[places_among(self._problem.labels, self.classes_)]
        return rows[1:] - rows[:1] if len(rows) == 2 else rows

    def _learn(self, examples: Examples, settings: dict[str, Any]) -> Model:
        """The problem has no bias of its own, so a constant feature is learned in its place."""
        assert isinstance(examples, LabelledVectors)
        given = {"bias": self.bias, "bias_value": self._bias_value(examples.vectors)}
        constant = bias_value(resolve(BIAS_OPTIONS, given, self._problem_name))
        if not constant or self.kernel != "linear" or self.method == "generative":
            return super()._learn(examples, settings)
        examples = replace(examples, vectors=_with_constant(examples.vectors, constant))
        return _with_priors(super()._learn(examples, settings), constant)


def _with_constant(vectors: Vectors, constant: float) -> Vectors:
    """Give each row the id 0, which no column has."""
    firsts, values = vectors.indptr[:-1], None
    if vectors.values is not None or constant != 1:
        values = np.insert(vectors.filled_values(), firsts, constant)
    indptr = vectors.indptr + np.arange(len(vectors) + 1)
    return Vectors(indptr, np.insert(vectors.ids, firsts, 0), values)


def _with_priors(model: Model, constant: float) -> Model:
    """Turn the weights of the id 0 into the classes' priors, so that inputs need no such id."""
    problem: Any = model.problem
    ids, table = problem.features.ids, model.w.reshape(problem.space.size, -1)
    if ids[0] > 0:
        return model
    priors = constant * table[0]
    # A model needs one feature at least.
    ids, table = (ids[1:], table[1:]) if len(ids) > 1 else (ids + 1, 0 * table)
    problem.features, problem.space, problem.has_priors = FeatureIds(ids), Space(len(ids)), True
    w = np.append(table, priors)
    problem.size_psi = len(w)
    return replace(model, w=w)
