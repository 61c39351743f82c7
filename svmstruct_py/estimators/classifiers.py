"""Estimators that give each row one class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_softmax
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from svmstruct_py.core.errors import UsageError
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.estimators.arrays import as_weights, names_for, places_among
from svmstruct_py.estimators.base import Estimator, MatrixClassifier
from svmstruct_py.estimators.errors import DataError
from svmstruct_py.problems.vector.examples import LabelledVectors


@dataclass(repr=False, eq=False, kw_only=True)
class Classifier(MatrixClassifier):
    class_weight: Any = None

    def decision_function(self, X: Any) -> Floats:
        """Return a score for each row and class; for two classes, the second's less the first's."""
        scores = self._by_class(self._decided(X).T)
        return scores[0] if len(scores) == 1 else scores.T

    def predict(self, X: Any) -> Any:
        """Return each row's best class."""
        best = self._for_each_class(self._decided(X)).argmax(axis=1)
        return self.classes_[best]

    @available_if(Estimator._has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`."""
        logits = self._problem.logits(self._decided(X))
        return np.asarray(log_softmax(self._for_each_class(logits), axis=1))

    @available_if(Estimator._has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Return each row's probabilities, in the order of `classes_`."""
        return np.asarray(np.exp(self.predict_log_proba(X)))

    @property
    def coef_(self) -> Floats:
        return self._by_class(self._by_column(self._problem.layout()[0]))

    def _by_class(self, rows: Floats) -> Floats:
        """From a row for each column of the model's table to scikit-learn's rows."""
        raise NotImplementedError

    def _decided(self, X: Any) -> Floats:
        vectors = self._vectors(X)
        with self._pool() as pool:
            return np.asarray(self._problem.decide(vectors, self.model_.weights, pool)[1])

    def _for_each_class(self, decided: Floats) -> Floats:
        scores = self._by_class(decided.T).T
        return scores if scores.shape[1] > 1 else np.hstack([np.zeros_like(scores), scores])

    def _examples(self, X: Any, y: Any, sample_weight: Any) -> LabelledVectors:
        vectors, y, schema = self._training_vectors(X, y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise DataError("y has only one class.")
        weights = as_weights(sample_weight, len(y))
        if self.class_weight is not None:
            factors = self._class_weights(y, codes, weights).take(codes)
            weights = as_weights(np.multiply(weights, factors), len(y))
        labels = Coded(codes.astype(np.int32), names_for(self.classes_))
        return LabelledVectors(vectors, labels, weights, schema=schema)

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
        if self.loss != "hinge" and np.ptp(examples.costs[examples.costs > 0]):
            raise UsageError("only loss='hinge' takes sample or class weights.")
        positive = 1 if self.pos_label is None else classes.index(self.pos_label)
        self._train(examples, examples.costs, positive=str(examples.labels.names[positive]))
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
        return self._by_class(problem.bias * self.model_.w[-width:])

    def _by_class(self, rows: Floats) -> Floats:
        rows = rows[places_among(self._problem.labels, self.classes_)]
        return rows[1:] - rows[:1] if len(rows) == 2 else rows

    def _settings(self) -> dict[str, Any]:
        """A kernel needs no bias, and naive Bayes has its priors."""
        if self.kernel != "linear" or self.method == "generative":
            return super()._settings() | {"bias": None, "bias_value": None}
        return super()._settings()
