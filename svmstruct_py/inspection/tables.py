"""A problem's weights as named tables. This is the one place outside it that knows their order."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from svmstruct_py import registry
from svmstruct_py.core.errors import HookError
from svmstruct_py.core.names import Joined, Listed, Names, Numbered, Runs
from svmstruct_py.core.weights import FEATURES, PLAIN, Table, input_table, label_names
from svmstruct_py.data_formats.resources.template import Template
from svmstruct_py.features.ids import FeatureIds
from svmstruct_py.features.template_names import Templated
from svmstruct_py.features.templates import TemplateFeatures
from svmstruct_py.plugins.hooks import blaming
from svmstruct_py.plugins.problem import Problem
from svmstruct_py.problems.cluster.mention_pairs import COLUMNS
from svmstruct_py.problems.parse.weights import parse_tables

if TYPE_CHECKING:
    from svmstruct_py.problems.align import AlignProblem
    from svmstruct_py.problems.align.aligner import Aligner
    from svmstruct_py.problems.binary import BinaryProblem
    from svmstruct_py.problems.cluster import ClusterProblem
    from svmstruct_py.problems.multiclass.problem import MulticlassProblem
    from svmstruct_py.problems.multilabel import MultilabelProblem
    from svmstruct_py.problems.sequence import SequenceProblem
    from svmstruct_py.problems.vector.problem import ScoringProblem, VectorProblem

log = logging.getLogger(__name__)

VECTORS = "word-vectors"
BIAS = Listed(["bias"])
MARKERS = Listed(["every token", "first token", "last token"])
# As in alignments.pyx, whose features have these values.
GAP_UNITS, SHARED_UNITS = np.array([16.0, 4.0]), np.array([2.0, 2.0, 8.0])


def tables_of(problem: Problem[Any, Any]) -> list[Table]:
    """Return tables that cover w, in order. The problem must be prepared, or loaded."""
    is_builtin = registry.is_builtin(type(problem))
    tables, offset = [], 0
    for table in LAYOUTS[problem.name](problem) if is_builtin else _plugin(problem):
        if table.size:
            tables.append(replace(table, offset=offset))
        offset += table.size
    assert offset == problem.size_psi, "the tables must cover w"
    return tables


def feature_names(features: FeatureIds | TemplateFeatures) -> Names:
    return Numbered(features.ids) if isinstance(features, FeatureIds) else Templated(features)


def aligner_of(problem: Any) -> "Aligner | None":
    is_align = problem.name == "align" and registry.is_builtin(type(problem))
    return problem.aligner if is_align else None


def letter_pairs(letters: str) -> Listed:
    pairs = [(a, b) for at, b in enumerate(letters) for a in letters[: at + 1]]
    return Listed(list(map(" ".join, pairs)), pairs)


def _plugin(problem: Problem[Any, Any]) -> list[Table]:
    """A plug-in may have had something else by the hook's name, so a misfit is no error."""
    if callable(hook := getattr(problem, "feature_names", None)):
        try:
            with blaming("the hook feature_names"):
                names = list(hook())
            if len(names) == problem.size_psi and all(isinstance(name, str) for name in names):
                return [Table(FEATURES, Listed(names))]
            fault = f"the hook feature_names must return {problem.size_psi:,} strings."
        except HookError as error:
            fault = str(error)
        log.warning("the weights go by their indices: %s", fault)
    return [Table(FEATURES, Numbered(np.arange(problem.size_psi)))]


def _sequence(problem: "SequenceProblem") -> list[Table]:
    encoder, labels = problem.encoder, label_names(problem.labels)

    def named(features: FeatureIds | TemplateFeatures) -> Names:
        if encoder.names is not None and isinstance(features, FeatureIds):
            return Listed(encoder.names.of(features.ids.tolist()))
        return feature_names(features)

    tables = [input_table(problem.space, nodes := named(encoder.nodes), labels)]
    if dense := getattr(encoder, "dense", None):
        entries, factors = Listed(dense.names()), np.resize(dense.factors, len(dense.kept))
        if tables[0].space:
            tables = [input_table(problem.space, Joined([nodes, entries]), labels)]
        else:
            tables.append(Table(VECTORS, entries, labels, factors[dense.kept, None]))
    if encoder.marked:
        tables.append(Table("positions", MARKERS, labels))
    if encoder.edges is not None:
        tables.append(Table("edge-features", named(encoder.edges), Runs(labels, 2)))
    for order in range(1, encoder.order + 1):
        name = "transitions" if order == 1 else f"transitions-{order}"
        tables.append(Table(name, Runs(labels, order), labels))
    return tables


def _vectors(problem: "VectorProblem[Any, Any]", columns: Names) -> Table:
    names: Names = Numbered(problem.features.ids)
    if attributes := getattr(problem, "attributes", None):
        every = [f"{c}={value}" for c, values in enumerate(attributes.values) for value in values]
        # A damaged model may have ids that its attributes lack.
        ids = problem.features.ids.tolist()
        names = Listed([every[id_ - 1] if 0 < id_ <= len(every) else str(id_) for id_ in ids])
    return input_table(problem.space, names, columns)


def _binary(problem: "BinaryProblem") -> list[Table]:
    assert problem.classes is not None
    positive = problem.classes.positive
    column = Listed(["" if positive is None else str(positive)], [""])
    return [_vectors(problem, column), Table("bias", BIAS, column, problem.intercept(np.ones(1)))]


def _scoring(problem: "ScoringProblem[Any, Any]") -> list[Table]:
    return [_vectors(problem, PLAIN), Table("bias", BIAS, PLAIN, problem.bias)]


def _multiclass(problem: "MulticlassProblem") -> list[Table]:
    labels = label_names(problem.labels)
    return [
        _vectors(problem, labels),
        *[Table("bias", BIAS, labels, problem.bias)] * bool(problem.bias),
    ]


def _multilabel(problem: "MultilabelProblem") -> list[Table]:
    labels, edges = label_names(problem.labels), np.sort(problem.search.edges, axis=1).tolist()
    pairs = Listed(
        [f"{labels.names[a]},{labels.names[b]}" for a, b in edges],
        [frozenset((labels.keys[a], labels.keys[b])) for a, b in edges],
    )
    bias = Table("bias", BIAS, labels, problem.bias)
    return [_vectors(problem, labels), bias, Table("label-pairs", pairs)]


def _cluster(problem: "ClusterProblem") -> list[Table]:
    def wording(template: Template) -> list[str]:
        first, *others = (f"{COLUMNS[macro.column]}=" for macro in template.macros)
        return [first, *(f" {other}" for other in others), ""]

    encoder: Any = problem.clusterer.encoder
    if isinstance(encoder.features, TemplateFeatures):
        return [Table(FEATURES, Templated(encoder.features, wording))]
    bias = Table("bias", BIAS, PLAIN, encoder.constant)
    return [Table(FEATURES, Numbered(encoder.features.ids)), bias]


def _align(problem: "AlignProblem") -> list[Table]:
    letters, context = problem.aligner.alphabet.letters, problem.aligner.context
    distances = Listed([f"distance {distance}" for distance in range(context + 1)])
    gaps, shared = Listed(["open", "column"]), Listed(["any", "same", "log-odds"])
    return [
        Table("gaps", Listed(["inner", "end"]), gaps, GAP_UNITS),
        Table("pairs", distances, shared, SHARED_UNITS),
        Table("letter-pairs", letter_pairs(letters)),
        Table("gap-flanks", Listed(list(letters) if context else [])),
    ]


LAYOUTS: dict[str, Callable[[Any], list[Table]]] = {
    "align": _align,
    "binary": _binary,
    "cluster": _cluster,
    "multiclass": _multiclass,
    "multilabel": _multilabel,
    "parse": parse_tables,
    "rank": _scoring,
    "regression": _scoring,
    "sequence": _sequence,
}
