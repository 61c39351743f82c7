"""What the estimators share: the learner's parameters, training, and pickling."""

import warnings
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, ClassVar

from joblib import effective_n_jobs  # type: ignore[import-untyped, unused-ignore]
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_consistent_length, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from svmstruct_py import api as training
from svmstruct_py import registry
from svmstruct_py.core.automatic import AUTO
from svmstruct_py.core.certificate import Certificate
from svmstruct_py.core.dataset import Examples
from svmstruct_py.core.model import Model
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.datasets.frames import is_frame, table_of_frame
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.records import Vectors
from svmstruct_py.estimators.arrays import MATRIX, as_vectors, by_column
from svmstruct_py.estimators.errors import DataError, naming_parameters
from svmstruct_py.features.kernels.kernel import FUNCTION, KERNEL_OPTIONS, PARAMETERS, PRECOMPUTED
from svmstruct_py.features.kernels.precomputed import numbered
from svmstruct_py.problems.vector.tables.schema import Schema
from svmstruct_py.problems.vector.tables.training import schema_in_memory
from svmstruct_py.registry import find_learner

NUMBERS = {"C": Real, "gap": Real, "epsilon": Real, "smoothing": Real, "max_iter": Integral}


@dataclass(repr=False, eq=False, kw_only=True)
class Estimator(BaseEstimator):  # type: ignore[misc]
    """A parameter that is named like an option of the problem is passed on to it."""

    _problem_name: ClassVar[str]

    C: float | None = None
    method: str = "svm"
    solver: str | None = None
    rescaling: str = "margin"
    squared_slacks: bool = False
    smoothing: float | None = None
    l1: float | None = None
    l2: float | None = None
    gap: float | None = None
    epsilon: float | None = None
    max_iter: int | None = None
    scale: str | None = None
    min_count: int = 1
    kernel: Any = "linear"
    gamma: float | None = None
    coef0: float | None = None
    degree: int | None = None
    low_rank: int | None = None
    basis: str | None = None
    cache_size: float | None = None
    n_jobs: int | None = None
    random_state: Any = 0

    @property
    def certificate_(self) -> Certificate:
        return self._model.certificate

    @property
    def C_(self) -> float | None:
        """The C that training used, or None for a method without one."""
        return None if self.certificate_.kind == "none" else self.certificate_.c

    @property
    def n_iter_(self) -> int:
        """Counting is one pass."""
        return max(self.certificate_.iterations, 1)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __getstate__(self) -> dict[str, Any]:
        """A problem holds compiled objects, so it travels as the state that a model file has."""
        state = dict(super().__getstate__())
        if model := state.get("model_"):
            problem = model.batch
            own = {f.name: getattr(model, f.name) for f in fields(model) if f.name != "w"}
            own["w"] = model.weights
            state["model_"] = own | {"batch": (problem.settings, problem.get_state())}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if own := state.get("model_"):
            settings, learned = own["batch"]
            if settings.get("kernel") == FUNCTION:
                settings = settings | {"kernel": state["kernel"]}
            problem = registry.create(registry.find_problem(self._problem_name), settings)
            problem.size_psi = len(own["w"])
            problem.set_state(learned)
            state = state | {"model_": Model(**own | {"batch": problem})}
        super().__setstate__(state)

    @property
    def _model(self) -> Model:
        check_is_fitted(self)
        return self.model_

    @property
    def _problem(self) -> Any:
        return self._model.problem

    def _has_probabilities(self) -> bool:
        model = getattr(self, "model_", None)
        folds = getattr(self, "calibration_folds", 0)
        calibrates = self.method == "svm" and folds != 0
        if not (
            model.has_probabilities
            if model
            else calibrates or find_learner(self.method).probabilistic
        ):
            other = ", or an SVM with calibration_folds" * hasattr(self, "calibration_folds")
            raise AttributeError(f"probabilities need method='crf' or method='generative'{other}.")
        return True

    def _linear_weights(self) -> Floats:
        if self._problem.settings["kernel"] != "linear":
            raise AttributeError("only a model with kernel='linear' has weights by feature.")
        return self._model.w

    def _pool(self) -> Pool:
        return Pool(effective_n_jobs(self.n_jobs))

    def _forget(self) -> None:
        """A fit that fails must not leave the last model beside the new classes."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _train(self, examples: Any, weights: Floats | None = None, **settings: Any) -> None:
        """Weights are scaled to a mean of 1, so that a weight of 2 is as a repeated example."""
        if weights is not None and self.method != "generative":
            weights = weights / weights.max()
            weights /= weights.mean()
        for name, kind in NUMBERS.items():
            if (value := getattr(self, name)) is not None:
                check_scalar(value, name, kind)
        examples = examples if weights is None else replace(examples, costs=weights)
        with naming_parameters():
            self.model_: Model = self._learn(examples, settings)
        certificate = self.certificate_
        if certificate.kind != "none" and not certificate.converged:
            warnings.warn(
                f"Stopped after {counted(certificate.iterations, 'iteration')}: the optimum lies "
                f"between {certificate.dual:.6g} and {certificate.primal:.6g}. "
                "Lower C, set scale='standard', or raise max_iter.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _learn(self, examples: Examples, settings: dict[str, Any]) -> Model:
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        return training.learn(
            examples,
            self._problem_name,
            c=self.C,
            epsilon=self.epsilon,
            gap=self.gap,
            method=self.method,
            solver=self.solver,
            rescaling=self.rescaling,
            squared_slacks=self.squared_slacks,
            smoothing=self.smoothing,
            l1=self.l1,
            l2=self.l2,
            max_iterations=self.max_iter,
            threads=effective_n_jobs(self.n_jobs),
            seed=int(seed),
            warn_unfinished=False,
            **self._settings() | settings,
        )

    def _settings(self) -> dict[str, Any]:
        """As in SVC, another kernel's parameters are ignored, so that one grid can hold both."""
        names = {option.name for option in registry.find_problem(self._problem_name).options}
        names -= {option.name for option in KERNEL_OPTIONS[1:]}
        names.update(PARAMETERS.get(FUNCTION if callable(self.kernel) else str(self.kernel), ()))
        return {name: value for name, value in self.get_params().items() if name in names}


@dataclass(repr=False, eq=False, kw_only=True)
class MatrixEstimator(Estimator):
    """An input is a row of a matrix, or of a data frame."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        tags.input_tags.pairwise = self.kernel == PRECOMPUTED
        return tags

    @property
    def coef_names_(self) -> list[str]:
        """What each column of `coef_` is for, if a data frame was fitted: `age`, or `deck=B`."""
        if (schema := self._problem.schema) is None:
            raise AttributeError("only the columns of a data frame have names.")
        return list(schema.features)

    def _training_vectors(
        self, X: Any, y: Any, **checks: Any
    ) -> tuple[Vectors, Any, Schema | None]:
        self._forget()
        if not _is_table(X):
            X, y = validate_data(self, X, y, **MATRIX, **checks)
            vectors, schema = self._as_vectors(X), None
            if self.kernel == PRECOMPUTED:  # before a ranker sorts the rows
                with naming_parameters():
                    vectors = numbered(vectors)
        else:
            y = validate_data(self, y=y, **checks)
            check_consistent_length(validate_data(self, X, skip_check_array=True), y)
            with naming_parameters():
                schema = schema_in_memory(table := table_of_frame(X))
                vectors = schema.vectors(table)
        if self.method == "generative" and vectors.filled_values().min(initial=0) < 0:
            raise DataError("Negative values in data: method='generative' takes X as counts.")
        return vectors, y, schema

    def _vectors(self, X: Any) -> Vectors:
        if self._problem.schema is None:
            return self._as_vectors(validate_data(self, X, reset=False, **MATRIX))
        if not is_frame(X):
            X = validate_data(self, X, reset=False, dtype=None, ensure_all_finite=False)
        with naming_parameters():
            vectors: Vectors = self._problem.vectors(X)
        return vectors

    def _as_vectors(self, X: Any) -> Vectors:
        """A kernel that takes the rows whole needs their length, zeros included."""
        is_whole = callable(self.kernel) or self.kernel == PRECOMPUTED
        return replace(as_vectors(X), width=X.shape[1] * is_whole)

    def _by_column(self, width: int) -> Floats:
        w, problem = self._linear_weights(), self._problem
        n_columns = len(self.coef_names_) if problem.schema else self.n_features_in_
        return by_column(problem.features, w, width, n_columns)


@dataclass(repr=False, eq=False, kw_only=True)
class MatrixClassifier(ClassifierMixin, MatrixEstimator):  # type: ignore[misc]
    bias: str = "regularised"
    bias_value: float | None = None
    calibration_folds: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.classifier_tags.poor_score = (
            self.method == "generative"
        )
        return tags

    def _settings(self) -> dict[str, Any]:
        """The intercept follows the features' units under a given C too."""
        return super()._settings() | {
            "bias_value": AUTO if self.bias_value is None else self.bias_value
        }


def _is_table(X: Any) -> bool:
    """A data frame of numbers whose columns have no names is a matrix."""
    if not is_frame(X):
        return False
    return any(isinstance(name, str) for name in X.columns) or X.to_numpy().dtype.kind == "O"
