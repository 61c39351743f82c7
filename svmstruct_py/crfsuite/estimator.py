"""sklearn-crfsuite's estimator."""

import os
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from svmstruct_py.core.certificate import Iteration
from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.model import Model
from svmstruct_py.core.saving import as_bytes
from svmstruct_py.crfsuite import metrics, training
from svmstruct_py.crfsuite.tagger import Tagger, tokens_of
from svmstruct_py.data_formats.errors import blaming_file
from svmstruct_py.data_formats.io.contents import Content
from svmstruct_py.data_formats.io.output import check_writable
from svmstruct_py.estimators.errors import naming_parameters
from svmstruct_py.storage import deferring

# The parameters that are not the algorithm's.
OUTER = ("algorithm", "verbose", "model_filename", "keep_tempfiles", "trainer_cls")


class BySequence(list[list[Any]]):
    """sklearn-crfsuite gives a list in some releases, and an array in others."""

    def tolist(self) -> list[list[Any]]:
        return list(self)


@dataclass(repr=False, eq=False)
class CRF(BaseEstimator):  # type: ignore[misc]
    """A label for each token, whose features are a dict or a list of names.

    The parameters are sklearn-crfsuite's, and None is CRFsuite's default. `lbfgs` and `l2sgd`
    minimise its objective,  Σ -log P(y | x) + c1 ‖w‖₁ + c2 ‖w‖².  `ap` is our averaged
    perceptron, and `pa` and `arow` are our SVM. The attributes are None until there is a model.
    """

    algorithm: str | None = None
    min_freq: float | None = None
    all_possible_states: bool | None = None
    all_possible_transitions: bool | None = None
    c1: float | None = None
    c2: float | None = None
    max_iterations: int | None = None
    num_memories: int | None = None
    epsilon: float | None = None
    period: int | None = None
    delta: float | None = None
    linesearch: str | None = None
    max_linesearch: int | None = None
    calibration_eta: float | None = None
    calibration_rate: float | None = None
    calibration_samples: int | None = None
    calibration_candidates: int | None = None
    calibration_max_trials: int | None = None
    pa_type: int | None = None
    c: float | None = None
    error_sensitive: bool | None = None
    averaging: bool | None = None
    variance: float | None = None
    gamma: float | None = None
    verbose: bool = False
    model_filename: str | os.PathLike[str] | None = None
    keep_tempfiles: bool = False
    trainer_cls: Any = None

    def __post_init__(self) -> None:
        self._tagger: Tagger | None = None
        self.training_log_: SimpleNamespace | None = None

    def fit(self, X: Any, y: Any, X_dev: Any = None, y_dev: Any = None) -> "CRF":
        """Train. The held-out sequences are only scored, after the last iteration."""
        if (X_dev is None) != (y_dev is None):
            raise UsageError("X_dev and y_dev go together: give both, or neither.")
        if self.trainer_cls is not None:
            raise UsageError("trainer_cls would drive CRFsuite, which does not train here.")
        if self.model_filename is not None:
            check_writable(os.fspath(self.model_filename), [], [Content.MODEL])
        lines: list[dict[str, Any]] = []

        def record(step: Iteration) -> None:
            seconds = step.seconds - sum(line["time"] for line in lines)
            loss = step.mistakes if step.primal is None else step.primal
            lines.append({"num": step.iteration, "time": seconds, "loss": loss})
            if self.verbose:
                print(f"Iter {step.iteration:<3} time={seconds:<5.2f} loss={loss or 0:.2f}")

        given = {k: v for k, v in self.get_params().items() if v is not None and k not in OUTER}
        self._tagger = self.training_log_ = None
        with naming_parameters():
            model = training.train(self.algorithm, given, X, y, record)
        self._tagger = Tagger(model)
        if self.model_filename is not None:
            model.save(self.model_filename)
        if X_dev is not None:
            lines[-1] |= self._held_out(self.predict(X_dev), list(y_dev))
        self.training_log_ = SimpleNamespace(iterations=lines, last_iteration=lines[-1])
        return self

    def predict(self, X: Any) -> BySequence:
        return BySequence(map(self._fitted().best, tokens_of(X)))

    def predict_single(self, xseq: Any) -> list[Any]:
        return (self._tagger or self._fitted()).best(xseq)

    def predict_marginals(self, X: Any) -> BySequence:
        return BySequence(map(self._fitted().marginals, tokens_of(X)))

    def predict_marginals_single(self, xseq: Any) -> list[dict[Any, float]]:
        """Return {label: probability} for each token."""
        return self._fitted().marginals(xseq)

    def score(self, X: Any, y: Any) -> float:
        """Return the share of tokens that are right."""
        return float(metrics.flat_accuracy_score(y, self.predict(X)))

    @property
    def tagger_(self) -> Tagger | None:
        path = self.model_filename and os.fspath(self.model_filename)
        if self._tagger is None and path and os.path.exists(path) and os.path.getsize(path):
            with naming_parameters(), blaming_file(path):
                self._tagger = Tagger(deferring.load(path))
        return self._tagger

    @property
    def model_(self) -> Model | None:
        return self.tagger_.model if self.tagger_ else None

    @property
    def modelfile(self) -> SimpleNamespace:
        return SimpleNamespace(name=self.model_filename)

    @property
    def classes_(self) -> list[Any] | None:
        return self.tagger_.labels() if self.tagger_ else None

    @property
    def size_(self) -> int | None:
        """The bytes of the model's file."""
        return len(as_bytes(self.tagger_.model)) if self.tagger_ else None

    @property
    def attributes_(self) -> list[str] | None:
        """The features that have a weight."""
        return list(self.tagger_.info().attributes) if self.tagger_ else None

    @property
    def num_attributes_(self) -> int | None:
        return len(self.tagger_.info().attributes) if self.tagger_ else None

    @property
    def state_features_(self) -> dict[tuple[str, str], float] | None:
        return self.tagger_.info().state_features if self.tagger_ else None

    @property
    def transition_features_(self) -> dict[tuple[str, str], float] | None:
        return self.tagger_.info().transitions if self.tagger_ else None

    def __sklearn_is_fitted__(self) -> bool:
        return self.tagger_ is not None

    def __getstate__(self) -> dict[str, Any]:
        """The model travels as its file, which every later release opens."""
        return vars(self) | {"_tagger": self._tagger and as_bytes(self._tagger.model)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        data = state["_tagger"]
        tagger = data and Tagger(deferring.from_blocks(iter([data]), "the pickle"))
        self.__dict__.update(state, _tagger=tagger)

    def _fitted(self) -> Tagger:
        if (tagger := self.tagger_) is None:
            file = f", and {self.model_filename} holds none" * (self.model_filename is not None)
            raise NotFittedError(f"this CRF has no model{file}. Call fit first.")
        return tagger

    def _held_out(self, found: BySequence, truth: list[Any]) -> dict[str, float]:
        if self.verbose:
            print(metrics.flat_classification_report(truth, found, digits=3, zero_division=0))
        return {
            "item_accuracy_float": metrics.flat_accuracy_score(truth, found),
            "instance_accuracy_float": metrics.sequence_accuracy_score(truth, found),
            "avg_f1": metrics.flat_f1_score(truth, found, average="macro", zero_division=0),
        }
