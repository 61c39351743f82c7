"""What the built-in problems share."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from svmstruct_py.core.automatic import AUTO, left_open
from svmstruct_py.core.dataset import Examples
from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.labels import Labels
from svmstruct_py.core.objective import Scale, Violation
from svmstruct_py.core.options import Option
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import MEAN_LOSS, BatchProblem, Capability, Purpose, QuickAnswers
from svmstruct_py.core.sparse_vector import SparseVector, Weights
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.datasets.sniff import FORMATS, first_data_line, sniff
from svmstruct_py.data_formats.datasets.svmlight import Lines
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.data_formats.io.shards import Joined
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.features.kernels.kernel import ITEM_KERNELS
from svmstruct_py.plugins.problem import Problem, X, Y

log = logging.getLogger(__name__)

MIN_COUNT = Option("min_count", 1, "Ignore features seen fewer times than this.", minimum=1)
# The last two use it only to decode for the least expected loss.
WITH_LOSS = ("svm", "crf", "generative")
COST_MATRIX = Option(
    "cost_matrix",
    None,
    "A file of losses, by true and predicted label.",
    path=True,
    methods=WITH_LOSS,
)
SUPPORT = Option(
    "support",
    None,
    "Of the CRF: the (feature, label) pairs with a weight (default: all if few, else frequent).",
    choices=("all", "frequent", "seen"),
    methods=("crf",),
)


class CompiledProblem(Problem[X, Y], BatchProblem):
    """A problem whose Python hooks are thin calls to its compiled, whole-file work."""

    outside_objective = frozenset({"cache_size", "profile"})
    scale: Scale  # as `fit` found it

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._given = settings

    def is_greater_better(self, measure: str) -> bool:
        """The built-in measures are scores, but for those that are declared otherwise."""
        return self.greater_is_better.get(measure, measure != MEAN_LOSS)

    def allow_automatic(self, method: str) -> list[Option]:
        options = left_open(self.options, self._given, method)
        self.settings |= {option.name: AUTO for option in options}
        return options

    @property
    def has_hooks(self) -> bool:
        """Say whether one example has a Ψ and a loss of its own, for the hooks to give."""
        return type(self).psi is not Problem.psi

    def coupling(self) -> str | Message | None:
        if self.settings.get("kernel", "linear") == "linear":
            return None
        if self.settings["kernel"] in ITEM_KERNELS:
            return "the kernel compares all examples"
        if not self.settings["low_rank"] or self.settings["basis"] == "cholesky":
            return Message(
                "the kernel compares all examples ({low_rank} with a random basis does not)"
            )
        return None

    def predictor(self, w: Weights) -> QuickAnswers | None:
        from svmstruct_py.serving.predictor import Predictor

        if not self.is_builtin or (plan := self.serving_plan()) is None:
            return None
        state = {key: _flat(value) for key, value in self.get_state().items()}
        given = (w.places, w.values) if isinstance(w, SparseVector) else w
        return Predictor(plan, state, len(w), given)

    def read_examples(self, source: Source) -> Iterable[tuple[X, Y | None]]:
        return self.read(source, Pool(1))

    def init_model(self, examples: Examples) -> None:
        self.fit_alone(examples, Purpose(), Pool(1))


def _flat(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    return value.ravel().view(np.uint8) if value.dtype == bool else value.ravel()


def as_mapping(indices: Indices, values: Floats) -> dict[int, float]:
    return dict(zip(indices.tolist(), values.tolist(), strict=True))


def require_format(source: Source, formats: Sequence[str], who: str = "the model is for") -> None:
    """Refuse a file that is plainly in another format than `formats[0]` and its relatives."""
    found = sniff(source, eager=True)
    if found is not None and found not in formats:
        raise source.error(
            first_data_line(source),
            f"this looks like {FORMATS[found].description}, "
            f"but {who} {FORMATS[formats[0]].description}.",
        )


def require_plain_rule(rule: Violation, what: str | Message) -> None:
    if rule != Violation():
        raise UsageError(Message("{} needs {rescaling:margin}, without {squared_slacks}.", what))


def require_linear(settings: Mapping[str, Any], purpose: Purpose) -> None:
    """Refuse a kernel that the purpose rules out. A likelihood can use its low-rank form."""
    if settings["kernel"] == "linear":
        return
    if purpose.capability is Capability.COUNTS:
        raise UsageError(
            Message("{method:{}} counts features, so it takes no {kernel}.", purpose.method)
        )
    if purpose.capability is Capability.LIKELIHOOD and not settings["low_rank"]:
        raise UsageError(
            Message(
                "{method:{}} would keep every row as a support vector, so a kernel "
                "needs {low_rank}.",
                purpose.method,
            )
        )


def warn_of_shared_slacks(source: Source, lines: Lines) -> None:
    if lines.sids.any():
        line = lines.numbers[lines.sids.nonzero()[0][0]]
        log.warning(
            "%s", source.error(line, "sid is ignored: each example has a slack of its own.")
        )


class CutQids(NamedTuple):
    """The qids of each file that shards share. Merging refuses one that two of them have."""

    name: str = ""
    by_file: Sequence[tuple[str, Indices]] = ()

    @classmethod
    def of(cls, source: Source, qids: Indices, numbers: Indices) -> "CutQids":
        """`numbers` has each qid's line."""
        pieces = source.pieces if isinstance(source, Joined) else ()
        if not (
            cut := [(k, each.path) for k, each in enumerate(pieces) if each.skipped or each.end]
        ):
            return cls()
        files = np.searchsorted(source._file_starts, numbers, "right") - 1
        return cls(str(source.name), [(path, np.unique(qids[files == k])) for k, path in cut])

    @classmethod
    def merge(cls, parts: Sequence["CutQids"]) -> "CutQids":
        files = [each for part in parts for each in part.by_file]
        for path in dict(files):
            every = np.sort(np.concatenate([own for name, own in files if name == path]))
            if len(twice := every[1:][every[1:] == every[:-1]]):
                hint = "On a cluster, keep the lines of a qid together."
                name = max(part.name for part in parts)
                raise InputError(f"two shards have lines with qid {twice[0]}.", name, hint=hint)
        return cls()


NO_QIDS = CutQids()


def with_mean_cost(
    evaluation: Evaluation, costs: Floats | None, labels: Labels, gold: Coded, found: Coded
) -> Evaluation:
    """A label that training lacks costs the most, whatever is predicted."""
    if costs is not None:
        true_codes, codes = labels.encode(gold), labels.encode(found)
        losses = np.where(true_codes < 0, costs.max(), costs[true_codes, codes])
        evaluation.measures[MEAN_LOSS] = float(losses.mean())
    return evaluation
