"""Which built-in problem a file is for."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.core.labels import Labels
from svmstruct_py.core.pool import Pool
from svmstruct_py.data_formats.datasets import corefud, forests, svmlight, vertical
from svmstruct_py.data_formats.datasets.sample import Sample
from svmstruct_py.data_formats.datasets.sniff import FORMATS, Holds, sniff
from svmstruct_py.data_formats.datasets.tokens import head
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.data_formats.io.contents import START_BYTES
from svmstruct_py.data_formats.io.paths import files_in, list_files
from svmstruct_py.data_formats.io.shards import Joined, join
from svmstruct_py.data_formats.io.source import Source

log = logging.getLogger(__name__)

NODES = r"(?i)\.nodes(\.gz|\.bz2|\.xz)?$"
HEAD = re.compile(rb"(?m)^\d+(?:\t[^\t\n]*){5}\t(\d+)\t")
PROBLEM_OF = {
    Holds.TOKENS: "sequence",
    Holds.TREES: "parse",
    Holds.MENTIONS: "cluster",
    Holds.PAIRS: "cluster",
    Holds.ALIGNMENTS: "align",
}


def infer_problem(
    source: Source,
    settings: Mapping[str, Any],
    pool: Pool,
    elsewhere: Callable[[], str] | None = None,
) -> str:
    """`elsewhere` takes over if all the labels must be read."""
    if settings.get("edges") or settings.get("grid") or _has_nodes(source):
        return "graph"
    if os.path.isdir(source.path):
        # Folders of these two may also hold other files, such as a README and a licence.
        for path in files_in(source.path):
            if (found := _format_of(Source(path, source._encoding))) in ("trees", "coreference"):
                return PROBLEM_OF[FORMATS[found].holds]
    found = sniff(source := join(source))
    if found is None:
        raise source.error(None, "the file has no examples.")
    if found == "conllu" and corefud.has_only_mentions(Sample(source)):
        return "cluster"
    if found == "extreme":
        return "multilabel"
    if FORMATS[found].holds is Holds.TABLE or (found == "conll" and _is_table(source, settings)):
        return elsewhere() if elsewhere else _of_table(source, settings)
    if found == "svmhmm":
        raise UsageError(
            Message(
                "{} has qid, so it may hold sequences, rankings or other groups of lines. Say "
                "which with {problem:sequence} or {problem:rank}, or another {problem}.",
                source.name,
            )
        )
    if found == "forests":
        return elsewhere() if elsewhere else _of_forests(source)
    if found in ("svmlight", "multilabel"):
        if elsewhere:
            return elsewhere()
        if isinstance(source, Joined):
            return _by_labels(svmlight.read_batches(source, pool.map))
        return _by_labels([svmlight.preview_all(source, pool.map)])
    return PROBLEM_OF[FORMATS[found].holds]


def problem_of_predictions(gold: Source, predictions: Source) -> str | None:
    """CoNLL-U holds the answers to several problems, so the predictions must tell."""
    if os.path.isdir(predictions.path) or _format_of(predictions) != "conllu":
        return None
    if corefud.is_prediction(Sample(predictions)):
        return "cluster"
    # A tagger that is given the gold file leaves its heads as they are.
    true, found = (HEAD.findall(head(each)) for each in (join(gold), predictions))
    return "dependency" if any(a != b for a, b in zip(true, found, strict=False)) else None


def settings_of_predictions(predictions: Source) -> dict[str, str]:
    """A table's predictions name the columns that they are for."""
    start = next((chunk.text[:START_BYTES] for chunk in predictions.preview()), b"")
    if not re.match(rb'(sep=.\n)?"?row\b.*predicted ', start):
        return {}
    from svmstruct_py.data_formats.datasets.table_predictions import predicted_names

    return {"label_column": ",".join(predicted_names(predictions))}


def _has_nodes(source: Source) -> bool:
    """Their lines are like those of sequences, so only the name tells."""
    pieces = source.pieces if isinstance(source, Joined) else ()
    paths = [each.path for each in pieces] or list_files(source.path)
    return any(re.search(NODES, path) for path in paths)


def _is_table(source: Source, settings: Mapping[str, Any]) -> bool:
    from svmstruct_py.problems.vector.tables.recognition import is_plainly_table

    if settings.get("format") not in (None, "columns"):
        return False
    return is_plainly_table(source) and not vertical.has_markup(head(source))


def _of_table(source: Source, settings: Mapping[str, Any]) -> str:
    from svmstruct_py.data_formats.datasets.table_files import preview_all
    from svmstruct_py.problems.vector.tables.options import expected_by
    from svmstruct_py.problems.vector.tables.recognition import refuse_tokens
    from svmstruct_py.problems.vector.tables.roles import implied_problem

    refuse_tokens(table := preview_all(source, expected_by(settings)))
    return implied_problem(table, settings)


def _of_forests(source: Source) -> str:
    batches = list(forests.read_batches(source, source.preview()))
    return "rank" if any(lines.has_qid.any() for lines in batches) else _by_labels(batches)


def _format_of(source: Source) -> str | None:
    try:
        return sniff(source, eager=True)
    except InputError:
        return None  # the problem's reader will say what is wrong with the file


def _by_labels(batches: Iterable[svmlight.Lines]) -> str:
    """One list among single labels is more likely a slip, which the reader will name."""
    names, n_lists = set[str](), 0
    for lines in batches:
        names.update(lines.labels.names)
        n_lists += np.array(["," in name for name in lines.labels.names])[lines.labels.codes].sum()
    if n_lists + ("" in names) > 1:
        return "multilabel"
    labels = Labels(names, numeric=True)
    if len(labels) == 3 and not labels.unseen([-1, 0, 1]):
        log.warning(
            "%s",
            Message(
                "the label 0 is taken as a third class. If it means unlabelled, give "
                "{problem:binary} {unlabelled:0}."
            ),
        )
    return "binary" if len(labels) <= 2 else "multiclass"
