"""A trained model: predicting with it, saving it and loading it."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from svmstruct_py import registry
from svmstruct_py.core.certificate import Certificate, Iteration
from svmstruct_py.core.errors import Error, HookError, InputError, UsageError
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.options import flag_of, from_stored, without_paths
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import BatchProblem, Decoding
from svmstruct_py.core.version import __version__
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.errors import blaming_file
from svmstruct_py.data_formats.io.contents import Content, spare
from svmstruct_py.data_formats.io.shards import locating
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.models.model_file import (
    NUMERIC_KINDS,
    Arrays,
    read_model,
    write_model,
)
from svmstruct_py.data_formats.models.text_model import TextModel, read_if_text_model
from svmstruct_py.plugins.adapter import as_batch
from svmstruct_py.plugins.hooks import Hooks
from svmstruct_py.plugins.problem import Problem
from svmstruct_py.problems.text_models import importing

STATE = "state."
DECODERS = ("best", "least-loss")
PROBABILISTIC = ("crf", "generative")

Allowed = Iterable[Any] | None


@dataclass(frozen=True, eq=False)
class Model:
    """What `learn` and `load` return. `trace` is not saved, so a loaded model has none.

    Labels that were trained apart have their own `certificates`, whose sum is `certificate`.
    """

    problem: Problem[Any, Any]
    w: Floats = field(repr=False)
    certificate: Certificate
    training: Mapping[str, Any]
    trace: tuple[Iteration, ...] = field(default=(), repr=False)
    certificates: Mapping[str, Certificate] = field(default_factory=dict, repr=False)
    resumed_from_iteration: int = field(default=0, repr=False)
    # Of a run on a cluster: "workers", "rounds" and "bytes".
    traffic: Mapping[str, int] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        self.w.flags.writeable = False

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
        engine = _engine_that_can(self, decoding)
        with Pool(threads) as pool:
            return engine.decode(inputs, self.w, pool, decoding)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model. It replaces only an empty file or a model, and only once it is whole."""
        spare(os.fspath(path), [Content.MODEL])
        state, arrays = split_state(Hooks(self.problem).call("get_state"))
        document = {
            "written_by": __version__,
            "problem": self.problem.name,
            "builtin": registry.is_builtin(type(self.problem)),
            "settings": without_paths(self.problem.options, self.problem.settings),
            "training": dict(self.training),
            "certificate": self.certificate.to_json(),
            "certificates": {name: part.to_json() for name, part in self.certificates.items()},
            "size_psi": len(self.w),
            "state": state,
        }
        nonzero = self.w != 0
        arrays |= {"nonzero": np.packbits(nonzero), "weights": self.w.compress(nonzero)}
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
        raise UsageError("TEST and --allowed-tags cannot both be standard input.")
    k = None if n_best is None else _list_length(n_best)
    decoding = Decoding(_is_least_loss(decode), marginals, k, confidence, allowed)
    engine = _engine_that_can(model, decoding)
    return _located(
        source := engine.joined(source), engine.classify_source(source, model.w, pool, decoding)
    )


def _located(source: Source, batches: Iterator[bytes]) -> Iterator[bytes]:
    with locating(source):
        yield from batches


def _is_least_loss(decode: str) -> bool:
    if decode not in DECODERS:
        raise UsageError(f"--decode must be one of {', '.join(DECODERS)}, not {decode!r}.")
    return decode == "least-loss"


def _list_length(k: object) -> int:
    if not isinstance(k, int | np.integer) or k < 1:
        raise UsageError(f"--n-best must be a whole number, 1 or more, not {k!r}.")
    return int(k)


def _engine_that_can(model: Model, decoding: Decoding) -> BatchProblem:
    engine = as_batch(model.problem)
    for flag in decoding.extras:
        if flag not in engine.decodings:
            owners = "sequence, parse and multiclass" if flag == "--n-best" else "sequence"
            raise UsageError(f"{flag} is for {owners}; this model is for {model.problem.name}.")
    if decoding.needs_probabilities:
        flag = "--marginals" if decoding.marginals else "--decode least-loss"
        if decoding.n_best:
            raise UsageError(f"--n-best lists outputs by their scores, so it takes no {flag}.")
        if model.training.get("method") not in PROBABILISTIC:
            raise UsageError(
                f"{flag} needs probabilities, and this model's scores are none. "
                "Learn with --method crf or generative."
            )
    return engine


def load(
    path: str | os.PathLike[str], problem: registry.ProblemSpec | None = None, **settings: Any
) -> Model:
    """Read a model. Nothing in the file is run or imported, so a plug-in must be given again.

    `settings` override the options that the problem accepts after training, such as `beam`,
    and give a plug-in the files that it reads when it predicts.
    The text models of SVM-light and its relatives are read too.
    """
    path = os.fspath(path)
    text, blocks = read_if_text_model(path)
    if text:
        return from_text_model(text, path, problem, **settings)
    return from_blocks(blocks, path, problem, **settings)


def from_blocks(
    blocks: Iterator[bytes], path: str, problem: registry.ProblemSpec | None, /, **settings: Any
) -> Model:
    """Read a model in our own format from a file that is already open."""
    document, arrays = read_model(path, blocks)
    try:
        problem_class = _problem_of(path, document["problem"], document["builtin"], problem)
        _check_overrides(problem_class, settings)
        saved = from_stored(problem_class.options, stored.of_type(document["settings"], dict))
        if gone := sorted(set(saved) - {option.name for option in problem_class.options}):
            raise InputError(f"the model has {flag_of(gone[0])}, which its problem lacks.", path)
        if document["builtin"]:
            _check_settings(problem_class, saved)
        instance = registry.create(problem_class, saved | settings)
        with blaming_file(path):
            return _restore(instance, document, arrays)
    except Error:
        raise
    except stored.FAULTS as error:
        raise InputError(f"the model is damaged: {error}.", path) from None


def from_text_model(
    text: TextModel, path: str, problem: registry.ProblemSpec | None, /, **settings: Any
) -> Model:
    problem_class = problem_of_text(text, path, problem)
    _check_overrides(problem_class, settings)
    with blaming_file(path):
        translation = importing.translate(text, problem_class.name)
    return from_translation(translation, text.version, problem_class, settings)


def problem_of_text(
    text: TextModel, path: str, problem: registry.ProblemSpec | None
) -> registry.ProblemClass:
    """SVM-light's layout does not name its problem, which is binary unless another is given."""
    names = importing.PROBLEMS[text.family]
    problem_class = registry.find_problem(problem or names[0])
    if problem_class.name not in names or not registry.is_builtin(problem_class):
        raise InputError(
            f"the model is for {' or '.join(names)}, not for {problem_class.name}.", path
        )
    return problem_class


def from_translation(
    translation: importing.Translation,
    version: str,
    problem: registry.ProblemClass,
    settings: dict[str, Any],
) -> Model:
    saved, state, w = translation
    instance = registry.create(problem, saved | settings)
    instance.size_psi = len(w)
    instance.set_state(state)
    return Model(instance, w, Certificate.absent(), {"converted_from": version})


def _check_overrides(problem: registry.ProblemClass, settings: Mapping[str, Any]) -> None:
    for option in problem.options:
        if option.path and not registry.is_builtin(problem):
            continue
        if option.name in settings and list(option.commands) == ["learn"]:
            raise UsageError(f"{option.flag} is fixed when the model is learned.")


def _check_settings(problem: registry.ProblemClass, saved: dict[str, Any]) -> None:
    """A fault in these is the file's, and no misuse of an option."""
    try:
        problem(**saved)
    except UsageError as error:
        raise ValueError(str(error).removesuffix(".")) from None


def _restore(problem: Problem[Any, Any], document: dict[str, Any], arrays: Arrays) -> Model:
    size = stored.whole(document["size_psi"])
    require_memory(size + size // 8, "the model's weights", "")
    w = stored.scattered(size, arrays["nonzero"], arrays["weights"])
    problem.size_psi = size
    state = document["state"] | {
        name.removeprefix(STATE): arrays[name] for name in arrays if name.startswith(STATE)
    }
    if document["builtin"]:
        problem.set_state(state)
    else:
        Hooks(problem).call("set_state", state)
    certificate = Certificate.from_json(document["certificate"])
    parts = {k: Certificate.from_json(part) for k, part in document.get("certificates", {}).items()}
    training = stored.of_type(document["training"], dict)
    return Model(problem, w, certificate, training, certificates=parts)


def _problem_of(
    path: str, name: str, builtin: bool, given: registry.ProblemSpec | None
) -> registry.ProblemClass:
    if given is None:
        if not builtin:
            raise UsageError(
                f"{path} was learned with the plug-in {name}. A model never loads code, "
                "so give the plug-in again with --problem."
            )
        if name not in registry.PROBLEMS:
            hint = "Upgrade svmstruct-py."
            raise InputError(f"this release has no problem named {name!r}.", path, hint=hint)
        given = name
    found = registry.find_problem(given)
    if (found.name, registry.is_builtin(found)) != (name, builtin):
        kind = "built-in problem" if builtin else "plug-in"
        raise InputError(f"the model is for the {kind} {name}, not for {found.name}.", path)
    return found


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
