"""A trained model: predicting with it, and saving it."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from svmstruct_py.core.certificate import Certificate, Iteration
from svmstruct_py.core.errors import HookError, Message, UsageError, option
from svmstruct_py.core.options import without_paths
from svmstruct_py.core.packed import Packed
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import BatchProblem, Decoding
from svmstruct_py.core.sparse_vector import SparseVector, Weights, dense, values_of
from svmstruct_py.core.version import __version__
from svmstruct_py.core.weights import WeightBlock, placed
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.io.contents import Content, spare
from svmstruct_py.data_formats.io.shards import locating
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.models.model_file import (
    NUMERIC_KINDS,
    write_model,
)

STATE = "state."
DECODERS = ("best", "least-loss")
# The model of any other learner says in `training` if it has probabilities.
PROBABILISTIC = ("crf", "generative")

# A model with a weight in at most one place of so many keeps only those.
SPARSE_SHARE = 8
# With this many places, memory matters more than speed, and twice as many may have one.
HUGE = 1 << 25

Allowed = Iterable[Any] | None


class DenseWeights:
    """A model's field `w`. It is given in either form, and read as an array, made on first use."""

    def __set__(self, model: "Model", w: Weights) -> None:
        is_sparse = model.batch.takes_sparse_weights and (
            SPARSE_SHARE * np.count_nonzero(values_of(w)) <= len(w) * (1 + (len(w) > HUGE))
        )
        vars(model)["weights"] = weights = SparseVector.of(w) if is_sparse else dense(w)
        values_of(weights).flags.writeable = False

    def __get__(self, model: "Model | None", _: object = None) -> Floats:
        if model is None:  # which tells `dataclass`, though not mypy
            raise AttributeError("w has no default")
        if "w" not in (own := vars(model)):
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

    @property
    def weights(self) -> Any:
        """w as the problem decodes with it: an array, or a `SparseVector` if that is smaller."""
        return vars(self)["weights"]

    @property
    def problem(self) -> Any:
        """The built-in problem or the plug-in, as training set it up."""
        return self.batch.origin

    @property
    def has_probabilities(self) -> bool:
        return bool(
            self.training.get("probabilistic", self.training.get("method") in PROBABILISTIC)
        )

    @property
    def blocks(self) -> list[WeightBlock]:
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
        return self._decode(inputs, threads, Decoding(_is_least_loss(decode), allowed=allowed))

    def marginals(
        self, inputs: Iterable[Any], *, threads: int | None = None, allowed: Allowed = None
    ) -> list[Any]:
        """Return the probabilities of each input's labels or brackets."""
        return self._decode(inputs, threads, Decoding(marginals=True, allowed=allowed))

    def n_best(
        self, inputs: Iterable[Any], k: int, *, threads: int | None = None, allowed: Allowed = None
    ) -> list[list[tuple[Any, float]]]:
        """Return up to k distinct outputs for each input, best first, as (output, score)."""
        return self._decode(inputs, threads, Decoding(n_best=_list_length(k), allowed=allowed))

    def confidence(
        self, inputs: Iterable[Any], *, threads: int | None = None, allowed: Allowed = None
    ) -> list[list[float]]:
        """Return, for each token, by how much the best labels beat the best without its label."""
        return self._decode(inputs, threads, Decoding(confidence=True, allowed=allowed))

    def _decode(self, inputs: Iterable[Any], threads: int | None, decoding: Decoding) -> list[Any]:
        problem = _problem_that_can(self, decoding)
        with Pool(threads) as pool:
            return problem.decode(inputs, self.weights, pool, decoding)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model. It replaces only an empty file or a model, and only once it is whole."""
        spare(os.fspath(path), [Content.MODEL])
        state, arrays = split_state(self.batch.get_state())
        document = {
            "written_by": __version__,
            "problem": self.problem.name,
            "builtin": self.batch.is_builtin,
            "settings": without_paths(self.problem.options, self.problem.settings),
            "training": dict(self.training),
            "certificate": self.certificate.to_json(),
            "certificates": {name: part.to_json() for name, part in self.certificates.items()},
            "size_psi": len(self.weights),
            "state": state,
        }
        places, values = Packed.of(self.weights)
        arrays |= {"nonzero" if places.dtype == np.uint8 else "places": places, "weights": values}
        write_model(os.fspath(path), document, arrays)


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
    if allowed is not None and allowed.path == source.path == "-":
        raise UsageError(Message("TEST and {allowed_tags} cannot both be standard input."))
    k = None if n_best is None else _list_length(n_best)
    decoding = Decoding(_is_least_loss(decode), marginals, k, confidence, allowed)
    problem = _problem_that_can(model, decoding)
    return _located(
        source := problem.joined(source), problem.write(source, model.weights, pool, decoding)
    )


def _located(source: Source, batches: Iterator[bytes]) -> Iterator[bytes]:
    with locating(source):
        yield from batches


def _is_least_loss(decode: str) -> bool:
    if decode not in DECODERS:
        raise UsageError(
            Message("{decode} must be one of {}, not {!r}.", ", ".join(DECODERS), decode)
        )
    return decode == "least-loss"


def _list_length(k: object) -> int:
    if not isinstance(k, int | np.integer) or k < 1:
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
            first, *others = PROBABILISTIC
            raise UsageError(Message(text, asked, option("method", first), " or ".join(others)))
    return problem


def split_state(state: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Part a problem's state into JSON and arrays. Refuse what would come back changed."""
    if not isinstance(state, Mapping) or not all(isinstance(key, str) for key in state):
        raise HookError("the hook get_state must return a dict with strings as keys.")
    plain, arrays = {}, {}
    for key, value in state.items():
        try:
            if isinstance(value, np.ndarray) and value.dtype.kind in NUMERIC_KINDS:
                arrays[STATE + key] = value
            else:
                json.dumps(value, allow_nan=False)
                _check_keys(value)
                plain[key] = value
        except (TypeError, ValueError) as error:
            raise HookError(
                f"the hook get_state gave {key!r}, which is neither a numeric array nor JSON: "
                f"{error}."
            ) from None
    return plain, arrays


def _check_keys(value: Any) -> None:
    if isinstance(value, dict):
        if not all(isinstance(key, str) for key in value):
            raise TypeError("its keys would come back as strings")
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            if not isinstance(item, str):
                _check_keys(item)
