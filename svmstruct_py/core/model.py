"""A trained model: predicting with it, and saving it.

A service may need no more than its `predictor`, so NumPy and the rest are imported where used.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from svmstruct_py.core.errors import Message, UsageError, option

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from svmstruct_py.core.certificate import Certificate, Iteration
    from svmstruct_py.core.pool import Pool
    from svmstruct_py.core.problem import BatchProblem, Decoding, QuickAnswers
    from svmstruct_py.core.sparse_vector import Weights
    from svmstruct_py.core.weights import WeightBlock
    from svmstruct_py.cython_ext.base.arrays import Floats
    from svmstruct_py.data_formats.io.source import Source

    Allowed = Iterable[Any] | None

STATE = "state."
DECODERS = ("best", "least-loss")
# The model of any other learner says in `training` if it has probabilities.
PROBABILISTIC = ("crf", "generative")
# An SVM's `training` has this entry if its scores were calibrated.
CALIBRATION = "calibration"

# A model with a weight in at most one place of so many keeps only those.
SPARSE_SHARE = 8
# With this many places, memory matters more than speed, and twice as many may have one.
HUGE = 1 << 25
# More inputs than this gain by threads, and by looking at each distinct word once.
FEW_INPUTS = 64
# What a deferred model lacks until one of them is asked for.
DEFERRED = ("batch", "weights", "certificates", "traffic")


def is_sparse(n_weights: int, size: int) -> bool:
    return SPARSE_SHARE * n_weights <= size * (1 + (size > HUGE))


class DenseWeights:
    """A model's field `w`. It is given in either form, and read as an array, made on first use."""

    def __set__(self, model: Model, w: Weights) -> None:
        import numpy as np

        from svmstruct_py.core.sparse_vector import SparseVector, dense, values_of

        keeps_few = model.batch.takes_sparse_weights and is_sparse(
            int(np.count_nonzero(values_of(w))), len(w)
        )
        vars(model)["weights"] = weights = SparseVector.of(w) if keeps_few else dense(w)
        values_of(weights).flags.writeable = False

    def __get__(self, model: Model | None, _: object = None) -> Floats:
        if model is None:  # which tells `dataclass`, though not mypy
            raise AttributeError("w has no default")
        if "w" not in (own := vars(model)):
            from svmstruct_py.core.sparse_vector import dense

            own["w"] = dense(model.weights)
            own["w"].flags.writeable = False
        w: Floats = own["w"]
        return w


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `learn` and `load` return. `trace` is not saved, so a loaded model has none.

    Labels that were trained apart have their own `certificates`, whose sum is `certificate`.
    """

    batch: BatchProblem
    w: DenseWeights = DenseWeights()
    certificate: Certificate  # type: ignore[misc]
    training: Mapping[str, Any]  # type: ignore[misc]
    trace: tuple[Iteration, ...] = ()
    certificates: Mapping[str, Certificate] = field(default_factory=dict)
    resumed_from_iteration: int = 0
    # Of a run on a cluster: "workers", "rounds" and "bytes".
    traffic: Mapping[str, int] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Model({self.batch!r}, {self.certificate!r}, {self.training!r})"

    @classmethod
    def deferred(
        cls,
        predictor: QuickAnswers,
        certificate: Certificate,
        training: Mapping[str, Any],
        whole: Callable[[], Model],
    ) -> Model:
        """Return a model that calls `whole` once it needs more than these."""
        model = object.__new__(cls)
        vars(model).update(
            predictor=predictor, certificate=certificate, training=training, _whole=whole
        )
        return model

    def _completed(self) -> dict[str, Any]:
        own = vars(self)
        if whole := own.get("_whole"):
            found = vars(whole())
            own.update({name: found[name] for name in DEFERRED})
            own.pop("_whole", None)
        return own

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name in DEFERRED:
                self._completed()
            return object.__getattribute__(self, name)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self._completed().items() if name != "predictor"}

    @property
    def weights(self) -> Any:
        """w as the problem decodes with it: an array, or a `SparseVector` if that is smaller."""
        return self._completed()["weights"]

    @property
    def predictor(self) -> QuickAnswers | None:
        """It is made on first use. `cached_property` may take a lock, which a fork would copy."""
        if "predictor" not in (own := vars(self)):
            own["predictor"] = self.batch.predictor(self.weights)
        found: QuickAnswers | None = own["predictor"]
        return found

    @property
    def problem(self) -> Any:
        """The built-in problem or the plug-in, as training set it up."""
        return self.batch.origin

    @property
    def has_probabilities(self) -> bool:
        return CALIBRATION in self.training or bool(
            self.training.get("probabilistic", self.training.get("method") in PROBABILISTIC)
        )

    @property
    def blocks(self) -> list[WeightBlock]:
        from svmstruct_py.core.weights import placed

        return placed(self.batch.weight_blocks(), len(self.weights))

    def predict(
        self,
        inputs: Iterable[Any],
        *,
        threads: int | None = None,
        decode: str = "best",
        allowed: Allowed = None,
    ) -> list[Any]:
        """Return each input's best output, or with "least-loss" that of least expected loss.

        For sequences, `allowed` has a list for each input, with an entry for each token:
        a label, a collection of labels, or None for any.
        """
        quick = decode == "best" and self._quick(inputs, threads, allowed)
        if quick and (found := quick.predict(inputs)) is not None:
            return found
        return self._decode(inputs, threads, least_loss=_is_least_loss(decode), allowed=allowed)

    def marginals(
        self, inputs: Iterable[Any], *, threads: int | None = None, allowed: Allowed = None
    ) -> list[Any]:
        """Return the probabilities of each input's labels or brackets."""
        has_own = self.has_probabilities and CALIBRATION not in self.training
        quick = has_own and self._quick(inputs, threads, allowed)
        if quick and (found := quick.marginals(inputs)) is not None:
            return found
        return self._decode(inputs, threads, marginals=True, allowed=allowed)

    def n_best(
        self, inputs: Iterable[Any], k: int, *, threads: int | None = None, allowed: Allowed = None
    ) -> list[list[tuple[Any, float]]]:
        """Return up to k distinct outputs for each input, best first, as (output, score)."""
        return self._decode(inputs, threads, n_best=_list_length(k), allowed=allowed)

    def confidence(
        self, inputs: Iterable[Any], *, threads: int | None = None, allowed: Allowed = None
    ) -> list[list[float]]:
        """Return, for each token, by how much the best labels beat the best without its label."""
        return self._decode(inputs, threads, confidence=True, allowed=allowed)

    def _quick(self, inputs: Any, threads: int | None, allowed: Allowed) -> QuickAnswers | None:
        """Many inputs are no reason to make the predictor."""
        is_plain = allowed is None and (threads is None or threads >= 1)
        has_length = isinstance(inputs, (list, tuple)) or (
            getattr(inputs, "ndim", 0) == 2 and hasattr(inputs, "tolist")
        )
        return self.predictor if is_plain and has_length and len(inputs) <= FEW_INPUTS else None

    def _decode(self, inputs: Iterable[Any], threads: int | None, **asked: Any) -> list[Any]:
        from svmstruct_py.core.pool import Pool
        from svmstruct_py.core.problem import Decoding

        problem = _problem_that_can(self, decoding := Decoding(**asked))
        with Pool(threads) as pool:
            return problem.decode(inputs, self.weights, pool, decoding)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model. It replaces only an empty file or a model, and only once it is whole."""
        from svmstruct_py.core.saving import parts_of
        from svmstruct_py.data_formats.io.contents import Content, spare
        from svmstruct_py.data_formats.models.model_file import write_model

        spare(os.fspath(path), [Content.MODEL])
        write_model(os.fspath(path), *parts_of(self))


def classify_file(
    model: Model,
    source: Source,
    pool: Pool,
    decode: str,
    marginals: bool,
    n_best: int | None = None,
    confidence: bool = False,
    allowed: Source | None = None,
) -> Iterator[bytes]:
    """Yield the predictions file, a batch at a time."""
    from svmstruct_py.core.problem import Decoding

    if allowed is not None and allowed.path == source.path == "-":
        raise UsageError(Message("TEST and {allowed_tags} cannot both be standard input."))
    k = None if n_best is None else _list_length(n_best)
    decoding = Decoding(_is_least_loss(decode), marginals, k, confidence, allowed)
    problem = _problem_that_can(model, decoding)
    return _located(
        source := problem.joined(source), problem.write(source, model.weights, pool, decoding)
    )


def _located(source: Source, batches: Iterator[bytes]) -> Iterator[bytes]:
    from svmstruct_py.data_formats.io.shards import locating

    with locating(source):
        yield from batches


def _is_least_loss(decode: str) -> bool:
    if decode not in DECODERS:
        raise UsageError(
            Message("{decode} must be one of {}, not {!r}.", ", ".join(DECODERS), decode)
        )
    return decode == "least-loss"


def _list_length(k: object) -> int:
    from numbers import Integral

    if not isinstance(k, Integral) or int(k) < 1:
        raise UsageError(Message("{n_best} must be a whole number, 1 or more, not {!r}.", k))
    return int(k)


def _problem_that_can(model: Model, decoding: Decoding) -> BatchProblem:
    problem = model.batch
    for extra in decoding.extras:
        if extra not in problem.decodings:
            text = "this model is for {}, which has no {}."
            raise UsageError(Message(text, model.problem.name, option(extra)))
    if decoding.needs_probabilities:
        asked = option("marginals") if decoding.marginals else option("decode", "least-loss")
        if decoding.n_best:
            text = "{n_best} lists outputs by their scores, so it takes no {}."
            raise UsageError(Message(text, asked))
        if not model.has_probabilities:
            text = "{} needs probabilities, and this model's scores are none. Learn with {} or {}."
            if "calibration_folds" in problem.settings:
                text += " An SVM that is learned on one machine has them too, by default."
            first, *others = PROBABILISTIC
            raise UsageError(Message(text, asked, option("method", first), " or ".join(others)))
    return problem
