"""Whether the file that `classify` is to write holds earlier predictions, or data.

Tagged words, trees and alignments are predicted in the format of their training data, so
their form may not tell. Predictions are therefore stamped as they are written. A file that has
lost its stamp, or never had one, counts as predictions if it has the inputs of TEST.
"""

import filecmp
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from svmstruct_py.core.errors import Error
from svmstruct_py.core.problem import BatchProblem
from svmstruct_py.data_formats.datasets.json_records import PREDICTED_SPANS, PREDICTED_TAGS
from svmstruct_py.data_formats.datasets.sniff import sniff
from svmstruct_py.data_formats.datasets.trees import first_words
from svmstruct_py.data_formats.io.contents import (
    SIGNATURES,
    START_BYTES,
    Content,
    are_predictions,
    content_of,
    first_lines,
    spare,
    start_of,
)
from svmstruct_py.data_formats.io.output import is_stamped, keeps_stamps
from svmstruct_py.data_formats.io.shards import join
from svmstruct_py.data_formats.io.source import Source, any_bytes
from svmstruct_py.data_formats.io.streams import is_stream
from svmstruct_py.plugins.adapter import PluginAdapter
from svmstruct_py.plugins.problem import Problem

# What predictions in the format of their data, or in a plug-in's own, may be taken for.
LOOKALIKES = (Content.PREDICTIONS, Content.DATA, Content.TEXT)
SAMPLE_EXAMPLES = 20


def spare_all_but_predictions(path: str, test: Source, problem: BatchProblem) -> None:
    """`test` is left unread."""
    if is_stream(path) or is_stamped(path) or (found := content_of(path)) is Content.NOTHING:
        return
    if found not in LOOKALIKES:
        spare(path, ())
    elif isinstance(problem, PluginAdapter):
        if not _is_from_plugin(path, test, problem):
            spare(path, (), Content.DATA if found is Content.PREDICTIONS else found)
    elif found is not Content.PREDICTIONS and not _is_from_builtin(path, test, problem):
        spare(path, ())


def sparing_other_tables(path: str, pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Pass predictions on, unless `path` has lines that only look like some, in another shape."""
    pieces = iter(pieces)
    first = next(pieces, b"")
    is_doubtful = first and not is_stream(path) and not is_stamped(path)
    if is_doubtful and len(old := _predicted_lines(path)) > 1 and are_predictions(old):
        new = first[:START_BYTES].decode(errors="replace").splitlines()
        # svm_classify writes a score alone.
        is_table = re.match(SIGNATURES[Content.PREDICTIONS], first)
        is_lines = is_table or are_predictions(new[:-1] or new)
        if _shape(old) not in (_shape(new), (1, True)) and is_lines:
            spare(path, (), Content.DATA)
    yield first
    yield from pieces


def _predicted_lines(path: str) -> list[str]:
    return first_lines(start_of(path)) if content_of(path) is Content.PREDICTIONS else []


def _shape(lines: Sequence[str]) -> tuple[int, bool]:
    """Return the number of fields, and whether the first has fractions."""
    rows = _rows(lines)
    return len(rows[0]), any(re.search(r"\d\.\d*[1-9]|\de-\d", row[0]) for row in rows)


def _is_from_builtin(path: str, test: Source, problem: BatchProblem) -> bool:
    lines, form = first_lines(start_of(path)), sniff(start_of(path))
    if form == "conll" and _has_labels_twice(lines, problem):
        return True
    if form == "jsonl":
        return bool(re.search(rf'"({PREDICTED_TAGS}|{PREDICTED_SPANS})": ', lines[0]))
    own, own_form = first_lines(test := join(test)), sniff(test, eager=True)
    if form == "conll" and own_form == "pairs":
        return all(re.fullmatch(r"\d+ \S+", line) for line in lines)
    if own_form == "crfsuite":
        return form == "conll" and _width(lines) == 1 and _start_alike(*map(_breaks, (lines, own)))
    if form == "conll" and _width(lines) <= _width(own):
        return False
    is_plain_conllu = form == "conllu" and all(x.count("\t") == 9 for x in lines if x[:1].isdigit())
    is_plain_conllu &= "global.columns" not in lines[0]
    if (
        form in ("conll", "conllu", "tagged", "taglines")
        and not is_plain_conllu
        and keeps_stamps(path)
    ):
        return False  # TEST with its labels, which would be stamped if they were predicted
    if form == "trees" and not all(re.match(r"\(TOP \((?!.*-NONE-).*\)$", x) for x in lines):
        return False
    if form == "fasta" and not all(row == row.upper() and row[:1] != ">" for row in lines[1::2]):
        return False
    if form == "fasta" and own_form in ("a3m", "clustal", "stockholm"):
        return any(lines[0][1:] in line for line in own)  # its first row is in every pair
    inputs, own_inputs = _inputs(lines, form), _inputs(own, own_form)
    # `lines` were read without TEST's encoding, so the bytes are compared too.
    is_copy = form != "trees" and (lines == own or _has_same_bytes(path, test.path))
    return bool(inputs) and not is_copy and _start_alike(inputs, own_inputs)


def _has_same_bytes(path: str, other: str) -> bool:
    return os.path.isfile(other) and filecmp.cmp(path, other, shallow=False)


def _has_labels_twice(lines: Sequence[str], problem: BatchProblem) -> bool:
    """Say whether there is one column more than in training, with the labels' names again."""
    if problem.label_column is None:
        return False
    label, width = problem.label_column
    rows = _rows(lines)
    if not rows or any(len(row) != width + 1 for row in rows):
        return False
    labels = {row[label] for row in rows}
    if 2 * sum(row[-1] in labels for row in rows) <= len(rows):
        return False
    # A second layer of chunks has the same names, but seldom the same tag on a word.
    inside = [row for row in rows if row[label] != "O"]
    return "O" not in labels or 2 * sum(row[-1] == row[label] for row in inside) >= len(inside)


def _breaks(lines: Sequence[str]) -> list[bool]:
    return [not line for line in "\n".join(lines).strip().split("\n")]


def _rows(lines: Sequence[str]) -> list[list[str]]:
    return [line.split() for line in lines if line and not line.startswith("-DOCSTART-")]


def _width(lines: Sequence[str]) -> int:
    return max(map(len, _rows(lines)), default=0)


def _inputs(lines: Sequence[str], form: str | None) -> Sequence[str]:
    """Return the words, or the letters, of the formats that predictions repeat them in."""
    if form == "fasta":
        rows = (line for line in lines if not line.startswith((">", ";", "#")))
        return re.sub(r"[-.\s]", "", "".join(rows)).upper()
    if form == "trees":
        return first_words("\n".join(lines))
    if form == "conllu":
        return [row[1] for row in _rows(lines) if row[0].isdigit() and len(row) > 1]
    if form == "coreference":
        return [row[min(3, len(row) - 2)] for row in _rows(lines) if row[0][0] != "#"]
    if form == "taglines":
        return [word for line in lines for word in line.partition("\t")[0].split()]
    if form == "tagged":
        return [re.sub(r"(?<=.)[/_][^/_]+$", "", field) for row in _rows(lines) for field in row]
    return [row[0] for row in _rows(lines)] if form == "conll" else []


def _start_alike(these: Sequence[object], those: Sequence[object]) -> bool:
    return bool(those) and all(a == b for a, b in zip(these, those, strict=False))


def _is_from_plugin(path: str, test: Source, adapter: PluginAdapter) -> bool:
    """Ask the plug-in's own readers. A pipe cannot be read twice, so it is not compared."""

    def sample(hook: str, file: str) -> list[Any]:
        try:
            with any_bytes():
                source = Source(file, test._encoding)
            return list(islice(adapter.hooks.each(hook, source), SAMPLE_EXAMPLES))
        except Error:
            return []

    kind = type(adapter.problem)
    has_own_format = kind.format_prediction is not Problem.format_prediction
    can_read = not has_own_format or kind.read_predictions is not Problem.read_predictions
    if can_read and not sample("read_predictions", path):
        return not has_own_format and content_of(path) is Content.PREDICTIONS
    examples = sample("read_examples", path)
    if all(y is None for _, y in examples):
        return can_read or content_of(path) is not Content.DATA
    own = sample("read_examples", test.path) if os.path.isfile(test.path) else []
    if not has_own_format and content_of(path) is Content.PREDICTIONS:
        return True
    return _start_alike(*([repr(x) for x, _ in each] for each in (examples, own)))
