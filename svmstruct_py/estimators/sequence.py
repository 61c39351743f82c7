"""The estimator that labels each token of a sequence."""

from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.model import FEW_INPUTS
from svmstruct_py.core.sparse_vector import table_scores
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.estimators import tokens
from svmstruct_py.estimators.arrays import (
    as_vectors,
    as_weights,
    by_column,
    names_for,
    places_among,
)
from svmstruct_py.estimators.base import Estimator
from svmstruct_py.estimators.errors import DataError, naming_parameters
from svmstruct_py.features.named import FeatureNames
from svmstruct_py.problems.sequence.annotation import annotation_in_memory
from svmstruct_py.problems.sequence.corpus import Corpus, Tokens, as_columns, tokens_in_memory
from svmstruct_py.problems.sequence.layout import Layout
from svmstruct_py.problems.sequence.screening import refuse_copied_label


@dataclass(repr=False, eq=False, kw_only=True)
class SequenceTagger(Estimator):
    """A label for each token. X is a list of sequences, and y a list of lists of labels.

    Tokens are all words, all tuples of columns, all dicts of features, or all vectors. The
    parameters are the options of `svmstruct learn --problem sequence`. C multiplies the mean loss
    of a sequence, so CRFsuite's c2 is n_sequences / (2 C). None scales it to the data.
    """

    _problem_name = "sequence"

    loss: str = "hamming"
    template: Any = None
    transition_order: int | None = None
    emission_order: int = 0
    beam: int = 0
    support: str | None = None
    ill_formed: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "SequenceTagger":
        """Train. `sample_weight` has a weight for each sequence."""
        self._forget()
        sequences, starts = tokens.as_sequences(X, "X")
        labels = self._learn_classes(flat := tokens.flat_labels(y, starts))
        weights, sequences = as_weights(sample_weight, len(sequences)), tokens.filled(sequences)
        layout, kind = Layout("svmhmm"), tokens.kind_of(sequences[0])
        rows: Tokens
        names = None
        if kind == tokens.WORDS:
            sequences = tokens.as_lists(sequences)
            layout = Layout.with_label_last(len(as_columns(next(iter(sequences[0]))) or ()))
            rows = _words(sequences, layout)
        elif kind == tokens.FEATURES:
            names = FeatureNames({})
            with naming_parameters():
                rows = names.vectors(chain.from_iterable(sequences), grow=True)
                columns, titles = tokens.columns_like_labels(sequences, flat[0])
                refuse_copied_label(columns, labels, titles)
            self.vocabulary_ = {name: id_ - 1 for name, id_ in names.ids.items()}
        else:
            matrix = tokens.stack_vectors(sequences)
            self.n_features_in_ = matrix.shape[1]
            rows = replace(as_vectors(matrix), width=self.n_features_in_)
        if names is None:
            with naming_parameters():
                refuse_copied_label(rows, labels)
        self._train(Corpus(layout, rows, starts, labels, weights, names=names), weights)
        return self

    def predict(self, X: Any) -> list[list[Any]]:
        """Return each sequence's best labels."""
        if (found := self._predict_few(X)) is not None:
            return found
        (rows, starts), problem = self._encode(X), self._problem
        with self._pool() as pool:
            codes = problem.tag(rows, starts, self.model_.weights, pool, problem.penalty).codes
        by_code = self.classes_[np.argsort(places_among(problem.labels, self.classes_))]
        return _split(by_code[codes].tolist(), starts)

    def decision_function(self, X: Any) -> list[Floats]:
        """Return each sequence's (tokens, classes) scores, without the terms for label pairs."""
        (rows, starts), problem, width = self._encode(X), self._problem, len(self.classes_)
        with self._pool() as pool:
            nodes = problem.encoder.rows(rows, starts, pool).nodes
            nodes, w = problem.space.linearise(nodes, self.model_.weights, width, pool)
            return self._by_class(table_scores(nodes, w, width, pool), starts)

    @available_if(Estimator._has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> list[Floats]:
        """Return each sequence's (tokens, classes) marginal probabilities."""
        rows, starts = self._encode(X)
        with self._pool() as pool:
            tagger = self._problem.tagger(rows, starts, self.model_.weights, pool, summing=True)
            return self._by_class(tagger.marginals(), starts)

    @available_if(Estimator._has_probabilities)  # type: ignore[untyped-decorator]
    def predict_marginals(self, X: Any) -> list[list[dict[Any, float]]]:
        """Return `predict_proba` with {label: probability} for each token, as sklearn-crfsuite."""
        tables, classes = self.predict_proba(X), self.classes_.tolist()
        return [[dict(zip(classes, row, strict=True)) for row in t.tolist()] for t in tables]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of annotated tokens that are right. Each has its sequence's weight."""
        found, starts = tokens.as_sequences(self.predict(X), "X")
        truths = tokens.flat_labels(y, starts)
        pairs = zip(truths, chain.from_iterable(found), strict=True)
        weights = np.repeat(as_weights(sample_weight, len(found)), np.diff(starts))
        weights *= [truth is not None for truth in truths]
        right = [label in truth if type(truth) is set else truth == label for truth, label in pairs]
        return float(np.average(right, weights=weights))

    @property
    def coef_(self) -> Floats:
        """(classes, features), for tokens that are vectors or dicts."""
        w, problem = self._linear_weights(), self._problem
        if self._kind == tokens.WORDS:
            raise AttributeError(f"a model of {tokens.WORDS} has no columns of features.")
        width = len(self.vocabulary_) if self._kind == tokens.FEATURES else self.n_features_in_
        table = by_column(problem.encoder.nodes, w, len(self.classes_), width)
        return table[places_among(problem.labels, self.classes_)]

    @property
    def intercept_(self) -> Floats:
        """(classes,): what every token adds to its scores."""
        return np.asarray(self._marker_weights()[0])

    @property
    def boundary_coef_(self) -> Floats:
        """(2, classes): what a sequence's first token adds, and what its last does."""
        return self._marker_weights()[1:]

    @property
    def transition_coef_(self) -> Floats:
        """(previous class, class): the transitions of order 1."""
        problem, width = self._problem, len(self.classes_)
        if not problem.encoder.order:
            return np.zeros((width, width))
        first = problem.space.size * width + len(problem.encoder.edges or ()) * width**2
        places = places_among(problem.labels, self.classes_)
        return self.model_.w[first : first + width**2].reshape(width, width)[np.ix_(places, places)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.input_tags.string = tags.input_tags.dict = tags.target_tags.required = True
        return tags

    @property
    def _kind(self) -> str:
        if self._problem.layout.inputs:
            return tokens.WORDS
        return tokens.FEATURES if hasattr(self, "vocabulary_") else tokens.VECTORS

    def _marker_weights(self) -> Floats:
        problem, width = self._problem, len(self.classes_)
        if not problem.encoder.marked:
            return np.zeros((3, width))
        first = len(problem.encoder.nodes) * width
        table = self.model_.w[first : first + 3 * width].reshape(3, width)
        return table.take(places_among(problem.labels, self.classes_), 1)

    def _predict_few(self, X: Any) -> list[list[Any]] | None:
        """The predictor also takes lists of names, which are columns here."""
        if type(X) is not list or not 0 < len(X) <= FEW_INPUTS or not hasattr(self, "model_"):
            return None
        kind, predictor = self._kind, self.model_.predictor
        if kind == tokens.VECTORS or not all(type(each) is list and each for each in X):
            return None
        if kind == tokens.FEATURES and not all(type(token) is dict for x in X for token in x):
            return None
        are_labels = set(map(type, self.classes_)) == {str} == {type(self._problem.labels.names[0])}
        return predictor.predict(X) if predictor and are_labels else None

    def _learn_classes(self, labels: list[Any]) -> Coded:
        """None is an unknown label, and a set holds the possible ones."""
        is_partial = not {type(None), set}.isdisjoint(map(type, labels))
        try:
            classes = sorted(set().union(*map(_possible, labels)) if is_partial else set(labels))
        except TypeError as error:
            raise DataError(f"labels must be hashable and have an order: {error}.") from None
        if any(label != label for label in classes):
            raise DataError("y holds NaN.")
        self.classes_ = np.fromiter(classes, object, len(classes))
        numbers = {label: number for number, label in enumerate(classes)}
        if is_partial:
            names = dict(zip(classes, names_for(classes), strict=True))
            with naming_parameters():
                return annotation_in_memory(
                    None if x is None else {names[each] for each in _possible(x)} for x in labels
                )
        return Coded(np.array([numbers[label] for label in labels], np.int32), names_for(classes))

    def _encode(self, X: Any) -> tuple[Tokens, Indices]:
        with naming_parameters():
            rows, starts = self._tokens(X)
            self._problem.check_inputs(rows, starts, self.model_.weights)
        return rows, starts

    def _tokens(self, X: Any) -> tuple[Tokens, Indices]:
        kind, (sequences, starts) = self._kind, tokens.as_sequences(X, "X")
        sequences = tokens.filled(sequences)
        if sequences and (found := tokens.kind_of(sequences[0])) != kind:
            raise DataError(f"the tokens are {found}, but in training they were {kind}.")
        if kind == tokens.WORDS:
            return _words(tokens.as_lists(sequences), self._problem.layout), starts
        if not starts[-1]:
            return Vectors(starts[:1], starts[:0], None), starts
        if kind == tokens.FEATURES:
            names = self._problem.encoder.names or FeatureNames(
                {name: column + 1 for name, column in self.vocabulary_.items()}
            )
            return names.vectors(chain.from_iterable(sequences)), starts
        if (matrix := tokens.stack_vectors(sequences)).shape[1] != self.n_features_in_:
            found = counted(matrix.shape[1], "feature")
            raise DataError(f"the tokens have {found}, but had {self.n_features_in_} in training.")
        return as_vectors(matrix), starts

    def _by_class(self, table: Floats, starts: Indices) -> list[Floats]:
        return _split(table.take(places_among(self._problem.labels, self.classes_), 1), starts)


def _possible(label: Any) -> set[Any]:
    return label if isinstance(label, set) else set() if label is None else {label}


def _words(sequences: list[Any], layout: Layout) -> Tokens:
    try:
        return tokens_in_memory(sequences, layout)[0]
    except InputError as error:
        hint = "A tuple or a list is columns. Give a token's features as a set or a dict."
        raise DataError(error.message, hint=hint) from None


def _split(by_token: Any, starts: Indices) -> list[Any]:
    return [by_token[first:end] for first, end in pairwise(starts.tolist())]
