"""Which built-in problem a file is for."""

import logging
import os
from collections.abc import Callable, Iterable

import numpy as np

from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.core.labels import Labels
from svmstruct_py.core.pool import Pool
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.datasets.sniff import DESCRIPTIONS, first_data_line, sniff
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.data_formats.io.paths import files_in
from svmstruct_py.data_formats.io.shards import Joined, join
from svmstruct_py.data_formats.io.source import Source

log = logging.getLogger(__name__)

PROBLEM_OF_FORMAT = {
    "conll": "sequence",
    "conllu": "sequence",
    "trees": "parse",
    "coreference": "cluster",
    "pairs": "cluster",
    "fasta": "align",
}


def infer_problem(source: Source, pool: Pool, elsewhere: Callable[[], str] | None = None) -> str:
    """`elsewhere` takes over if all the labels must be read."""
    if os.path.isdir(source.path):
        # Folders of these two may also hold other files, such as a README and a licence.
        for path in files_in(source.path):
            if (found := _format_of(Source(path, source._encoding))) in ("trees", "coreference"):
                return PROBLEM_OF_FORMAT[found]
    found = sniff(source := join(source))
    if found is None:
        raise source.error(None, "the file has no examples.")
    if found == "svmhmm":
        raise UsageError(
            Message(
                "{} has qid, so it may hold sequences or rankings. Say which with "
                "{problem:sequence} or {problem:rank}.",
                source.name,
            )
        )
    if found in ("svmlight", "multilabel"):
        if elsewhere:
            return elsewhere()
        if isinstance(source, Joined):
            return _by_labels(svmlight.read_batches(source, pool.map))
        return _by_labels([svmlight.preview_all(source, pool.map)])
    if found not in PROBLEM_OF_FORMAT:
        raise source.error(
            first_data_line(source),
            f"this looks like {DESCRIPTIONS[found]}, which no built-in problem reads.",
            Message(
                "They read CoNLL, CoNLL-U, CoNLL-2012, SVM-light, SVM-hmm, pair "
                "features, trees and FASTA. {problem} overrides."
            ),
        )
    return PROBLEM_OF_FORMAT[found]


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
