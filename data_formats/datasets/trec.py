"""TREC run files: `query Q0 document rank score tag`, for SVM-light lines with a docid comment."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.datasets.label_lines import DIGITS
from svmstruct_py.data_formats.datasets.svmlight import Lines
from svmstruct_py.data_formats.datasets.svmlight_scan import NUMBER
from svmstruct_py.data_formats.errors import quote
from svmstruct_py.data_formats.io.source import Source

TAG = "svmstruct"
NAMED = re.compile(rb"(?<![^\s,;#])doc_?(?:id|no)(?:\s*[=:]\s*|\s+|$)([^\s,;]*)", re.IGNORECASE)
FIRST_WORD = re.compile(rb"\s*([^\s=]+)(?!\S)(?!\s*=)")
FORM = "A line of a run is: query Q0 document rank score tag"

# Each line's number, by its query and document, in the order of the lines.
Documents = dict[tuple[int, str], int]


def add_documents(
    known: Documents, source: Source, lines: Lines, comments: Mapping[int, bytes]
) -> None:
    """A comment names its document after `docid`, or else by its first word."""
    if not lines.has_qid.all():
        line = lines.numbers[lines.has_qid.argmin()]
        raise source.error(line, "the line has no qid, which a TREC run needs.")
    for qid, line in zip(lines.qids.tolist(), lines.numbers.tolist(), strict=True):
        comment = comments.get(line, b"")
        if not (found := NAMED.search(comment) or FIRST_WORD.match(comment)) or not found[1]:
            hint = "End each line with a comment such as: # docid = GX004-93"
            raise source.error(line, "the line names no document, which a TREC run needs.", hint)
        if (first := known.setdefault((qid, name := found[1].decode()), line)) != line:
            message = f"query {qid} has the document {quote(name)} on line {first} too."
            raise source.error(line, message, "A TREC run names each once.")


def format_run(documents: Documents, scores: Floats) -> Iterator[bytes]:
    """Queries keep their order, and each lists its best document first."""
    written = [f"{score:.{DIGITS}g}" for score in scores.tolist()]
    keys, by_query = list(documents), dict[int, list[int]]({qid: [] for qid, _ in documents})
    for row in _best_first(documents, np.array(written, np.float64)).tolist():
        by_query[keys[row][0]].append(row)
    for qid, rows in by_query.items():
        yield "".join(
            f"{qid} Q0 {keys[row][1]} {rank} {written[row]} {TAG}\n"
            for rank, row in enumerate(rows, 1)
        ).encode()


def is_run(source: Source) -> bool:
    start = next((chunk.text[:1000] for chunk in source.preview()), b"")
    return bool(re.match(rb"\s*\S+[ \t]+[Qq]0[ \t]", start))


def read_run(source: Source, gold: Source, documents: Documents) -> Floats:
    """Return a score for each of gold's lines. They order them as trec_eval would, with no tie."""
    scores: dict[tuple[int, str], float] = {}
    for number, line in source.lines():
        if not (fields := [field.decode() for field in line.encode().split()]):
            continue
        if len(fields) != 6 or not re.fullmatch(r"[-+]?[0-9]{1,19}", fields[0]):
            raise source.error(number, "this is not a line of a run, with a qid for a query.", FORM)
        if not NUMBER.fullmatch(fields[4]):
            raise source.error(number, f"{quote(fields[4])} is not a score.", FORM)
        if (key := (int(fields[0]), fields[2])) in scores or key not in documents:
            fault = "is listed twice" if key in scores else f"is not in {gold.name}"
            raise source.error(number, f"the document {quote(key[1])} of query {key[0]} {fault}.")
        scores[key] = float(fields[4])
    for key, line_number in documents.items():
        if key not in scores:
            raise gold.error(line_number, f"no prediction for this line: {source.name} lacks it.")
    order = _best_first(documents, np.array([scores[key] for key in documents]))
    return -np.argsort(order).astype(np.float64)


def _best_first(documents: Documents, scores: Floats) -> Indices:
    """In trec_eval the later name wins a tie, whatever the ranks say."""
    names = [name for _, name in documents]
    by_name = np.array(sorted(range(len(names)), key=names.__getitem__, reverse=True), np.int64)
    return by_name[np.argsort(-scores[by_name], kind="stable")]
