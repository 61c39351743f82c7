"""The weights of the originals' linear models, laid out as ours are. This needs no NumPy."""

from __future__ import annotations

from array import array
from collections import namedtuple
from collections.abc import Mapping

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.limits import require_memory
from svmstruct_py.cython_ext.base.numbering import Numbering, distinct
from svmstruct_py.cython_ext.text.model_entries import Entries, zeros
from svmstruct_py.data_formats.models.text_model import TextModel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from svmstruct_py.cython_ext.base.arrays import AnyIndices

PROBLEMS = {
    "light": ("binary", "rank", "regression"),
    "multiclass": ("multiclass",),
    "hmm": ("sequence",),
}
EVERY_ID = 2**63 - 1
TOO_LARGE = "The model may be damaged."


class HmmLayout(namedtuple("HmmLayout", "n_tags n_features transitions emissions")):
    """SVM-hmm's indices: K unused, the transitions by order, and then F features for each code.

    Code 0 is unused, 1 to K are the tags, and the next K² are pairs of tags.
    """

    n_tags: int
    n_features: int
    transitions: int
    emissions: int

    @classmethod
    def of(cls, header: Mapping[str, float]) -> HmmLayout:
        return cls(
            *(int(header[key]) for key in ("classes", "features", "transitions", "emissions"))
        )

    def n_codes(self, order: int) -> int:
        return sum(int(self.n_tags ** (m + 1)) for m in range(order + 1))

    @property
    def base(self) -> int:
        return self.n_codes(self.transitions) + 1

    @property
    def size(self) -> int:
        return self.base + self.n_features * (self.n_codes(self.emissions) + 1)


def check_problem(text: TextModel, problem: str, is_builtin: bool = True) -> None:
    if problem not in (names := PROBLEMS[text.family]) or not is_builtin:
        raise InputError(f"the model is for {' or '.join(names)}, not for {problem}.")
    if text.family == "hmm" and text.header["kernel"]:
        raise InputError("SVM-hmm decodes without its kernel, so this model has no meaning.")


def n_columns(text: TextModel) -> int:
    """Return the number of scores that a line gets."""
    count = int(text.header.get("classes", 1))
    require_memory(count**2, f"{count:,} classes", TOO_LARGE)
    return count


def ids_among(ids: AnyIndices) -> AnyIndices:
    """Return the distinct ids. A table has at least one row."""
    return distinct(ids) or array("q", [1])


def weights(text: TextModel) -> tuple[list[Numbering], memoryview[float]]:
    """Return the features of each table, and the tables in turn, a feature after another.

    A tagger's transitions come last.
    """
    if text.family == "light":
        return _lay_out(text, [(0, EVERY_ID + 1, 1)], lowest=0)
    if text.family == "multiclass":
        return _lay_out(text, [(1, max(int(text.header["features"]), 1), n_columns(text))])
    layout = HmmLayout.of(text.header)
    n, n_features = layout.n_tags, layout.n_features
    if layout.emissions > layout.transitions:
        raise InputError("the model is damaged: its emissions' order is above its transitions'.")
    require_memory(layout.base + n * n, "the transitions", TOO_LARGE)
    nodes = layout.base + n_features + 1, n_features, n
    edges = nodes[0] + n * n_features, n_features, n * n
    transitions = n + 1, 1, layout.base - 1 - n
    features, w = _lay_out(text, [nodes, *[edges] * layout.emissions, transitions])
    return features[:-1], w


def _lay_out(
    text: TextModel, blocks: list[tuple[int, int, int]], lowest: int = 1
) -> tuple[list[Numbering], memoryview[float]]:
    """A block is its first index, its features and its columns, whose features lie together.

    Indices in no block, such as those of slack values, are left out.
    """
    tables = []
    for first, n_features, width in blocks:
        span = min(first, EVERY_ID), min(first + n_features * width - 1, EVERY_ID)
        entries = Entries(text.vectors, text.coefficients, *span, n_features, lowest)
        tables.append((entries, Numbering(ids_among(entries.features)), width))
    size = sum(len(features) * width for _, features, width in tables)
    require_memory(size, "the weights", TOO_LARGE)
    rest = w = zeros(size)
    for entries, features, width in tables:
        entries.add_to(rest, features.numbers(entries.features), width)
        rest = rest[len(features) * width :]
    return [features for _, features, _ in tables], w
