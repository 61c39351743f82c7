"""From the stored state of a table's features to what finds them in Python's tokens."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from svmstruct_py.cython_ext.base.numbering import Numbering
from svmstruct_py.cython_ext.text.token_rows import TokenRows
from svmstruct_py.cython_ext.text.vector_rows import NameIndex, VectorRows
from svmstruct_py.data_formats.models import stored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def rows_maker(state: Mapping[str, Any], table: Mapping[str, Any]) -> Callable[[], TokenRows]:
    """`table` is one of a plan's. The rows that are made share all but their scratch memory."""

    def part(key: str) -> dict[str, Any]:
        if (prefix := table.get(key)) is None:
            return {}
        return {name.removeprefix(prefix): state[name] for name in state if name.startswith(prefix)}

    if n_columns := table.get("n_columns"):
        plain = _of_words(part("features"), n_columns, part("vectors"))
    else:
        plain = _of_vectors(part("features"), part("names"), table["length"])

    def make() -> TokenRows:
        (rows := plain()).extend(table.get("marked", False), table.get("constant"))
        return rows

    return make


def _of_words(
    features: Mapping[str, Any], n_columns: int, vectors: Mapping[str, Any]
) -> Callable[[], TokenRows]:
    from svmstruct_py.cython_ext.text.word_rows import Windows
    from svmstruct_py.features.template_index import TemplateIndex

    index, windows = TemplateIndex.from_state(features, n_columns), None
    if vectors:
        keys = "table", "n_given", "window", "factors", "kept"
        windows = Windows(stored.strings(vectors["words"]), *(vectors[key] for key in keys))
    return lambda: index.word_rows(n_columns, windows)


def _of_vectors(
    features: Mapping[str, Any], named: Mapping[str, Any], length: int
) -> Callable[[], TokenRows]:
    numbering, names = Numbering(features["ids"]), None
    if named:
        pairs = zip(stored.strings(named["names"]), named["ids"].tolist(), strict=True)
        names = NameIndex(dict(pairs))
    limits = features.get("folded_centres"), features.get("folded_limits")
    return lambda: VectorRows(numbering, names, length, *limits)
