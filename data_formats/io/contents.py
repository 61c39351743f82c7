"""What a file holds, as far as its start shows, so that no output takes the place of other work."""

import os
import re
from collections.abc import Collection, Sequence
from enum import Enum
from itertools import pairwise

from svmstruct_py.data_formats.errors import InputError
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.io.streams import compression_of, is_stream

START_BYTES = 1 << 16
SAMPLE_LINES = 200
# So many lines that each start with another word are a vocabulary, and no classes.
MANY_LINES = 8


class Content(Enum):
    """Each value ends the sentence "this file holds"."""

    NOTHING = "nothing"
    MODEL = "a model"
    CHECKPOINT = "a checkpoint"
    MATRIX = "a substitution matrix"
    PREDICTIONS = "predictions"
    REPORT = "a report"
    PLOT = "a plot"
    WEIGHTS = "a model's weights"
    NAMES = "the names of features"
    FEATURES = "the features of words"
    DATA = "data"
    COMPRESSED = "compressed data"
    SCRIPT = "a script"
    TEMPLATE = "feature templates"
    BINARY = "binary data"
    TEXT = "other text"


SIGNATURES = {
    Content.MODEL: rb"svmstruct model\n|(\xef\xbb\xbf)?SVM-\w+ Version|lCRF(?s:.{4})FOMC",
    Content.CHECKPOINT: rb"svmstruct check\n",
    Content.MATRIX: rb"# Scores for \w+ alignment\r?\n",
    Content.REPORT: rb'\s*\{\s*"problem":\s*"[^"]*",\s*"method":',
    # A PNG at our resolution, and matplotlib's PDF and SVG.
    Content.PLOT: rb"(?s)\x89PNG.{0,200}pHYs\0\0\x17\x12|%PDF-1\.\d\n%\xac\xdc \xab\xba"
    rb'|<\?xml.{0,2000}<g id="figure_1">',
    Content.WEIGHTS: rb"table\tfeature\tlabel\tweight\r?\n",
    Content.NAMES: rb"kind\tnumber\tname\r?\n",
    # Those for a table, as we write them or a spreadsheet saves them.
    Content.PREDICTIONS: rb'(\xef\xbb\xbf)?"?row(?=.*[,;\t]"?predicted ).*[,;\t]'
    rb'("(predicted|score|probability) ([^"]|"")*"|(predicted|score|probability) [^,;\t\n]*)\r?\n',
    Content.SCRIPT: rb"#! ?/",
    # UTF-16 and UTF-32 have NUL bytes too, after their marks.
    Content.BINARY: rb"%PDF|(?!\xff\xfe|\xfe\xff|\0\0\xfe\xff)[^\0]*\0",
}
SCORE = r"[-+]?(?:[\d.]+(?:e[-+]?\d+)?|inf|nan)"
# A label or a set of them with any scores, or with the next best; or svm_classify's -f 0; or a
# cluster and its item.
PREDICTION = (
    rf"[^\s:]+(?: {SCORE})*|\S+ {SCORE}(?: \S+ {SCORE})+"
    rf"|{SCORE}:[-+]1 {SCORE}:[-+]1|\d+ \S+ qid:-?\d+"
)
# What --n-best, --marginals and --confidence add to words and trees, and our TREC runs.
ANNOTATED = (
    r"\S+ \S+/-?\d+\.\d{6}$|\S+ [-\d][^#:]* # labels: "
    r"|-?\d+ Q0 \S+ \d+ \S+ svmstruct$"
    r"|# rank = 1$|.*[\s|](?:Confidence=[-\d]|Marginals=)|\S+\s.*\s\S+/-?\d+\.\d{6}$"
    rf"|1\t{SCORE}\t\(TOP |\(TOP \(\S+=[01]\.\d{{4}} "
)
CODE = r"import \w[\w.]*( as \w+)?$|from [\w.]+ import |(def|class) \w+.*:$|svm(struct|_\w+) \S+ \S"


def content_of(path: str) -> Content:
    """A file that is missing, unreadable or not regular shows nothing."""
    start = _start(path)
    if not start.strip():
        return Content.NOTHING
    # Scripts write scores over scores in loops, and the other patterns take long to compile.
    if re.fullmatch(rf"({SCORE}\n)+".encode(), start):
        return Content.PREDICTIONS
    if compression_of(start):
        return Content.COMPRESSED
    for content, signature in SIGNATURES.items():
        if re.match(signature, start):
            return content
    try:
        lines = first_lines(start_of(path))
    except InputError:
        return Content.BINARY
    return _of_lines(lines, start_of(path))


def spare(path: str, replaceable: Collection[Content], found: Content | None = None) -> None:
    """Refuse an output that holds anything else. `found` is its content, if that is known."""
    if is_stream(path):
        return
    if (found := found or content_of(path)) is not Content.NOTHING and found not in replaceable:
        hint = "Check the order of the arguments. To replace this file, remove it first."
        raise InputError(f"this file holds {found.value}, which would be lost.", path, hint=hint)


def start_of(path: str) -> Source:
    """Return the first lines of a file that is not compressed."""
    start = _start(path)
    if len(start) == START_BYTES and b"\0" not in start:
        start = start[: start.rfind(b"\n") + 1 or start.rfind(b" ")]
    return Source._of_blocks(path, iter([start]))


def first_lines(source: Source) -> list[str]:
    """Return some lines, blank ones too, and leave the file unread."""
    text = next((chunk.text for chunk in source.preview()), b"")
    lines = text.split(b"\n", SAMPLE_LINES)[:-1]
    return [line.strip().decode() for line in lines]


def _start(path: str) -> bytes:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return b""
    with open(path, "rb") as file:
        return file.read(START_BYTES)


def _of_lines(lines: Sequence[str], source: Source) -> Content:
    full = list(filter(None, lines))
    if are_predictions(lines) or any(re.match(ANNOTATED, line) for line in full[:5]):
        return Content.PREDICTIONS
    if all(re.fullmatch(r"\d+ qid:\d+( \d+:\d+)* # \S.*", line) for line in full):
        return Content.FEATURES
    if any(re.match(r"[UB]\S*%(x\[|length|\w+\[)", line) for line in full):
        return Content.TEMPLATE
    from svmstruct_py.data_formats.datasets.sniff import sniff

    # Any text passes for columns, so those must be regular, below any heading.
    widths = {len(line.split()) for line in full[1:] if not line.startswith("-DOCSTART-")}
    has_columns = len(set(full)) > 2 and len(widths) == 1 and widths != {1}
    has_vectors = 2 * sum(bool(re.search(r"\s\d+:[-+.\d]+ \d+:", x)) for x in full) > len(full)
    if has_columns or has_vectors or sniff(source) not in ("conll", None):
        return Content.DATA
    return Content.SCRIPT if any(re.match(CODE, line) for line in full) else Content.TEXT


def are_predictions(lines: Sequence[str]) -> bool:
    """Tell them from words with numbers for tags, tables of numbers, CSV, and word vectors."""
    rows = [line.split() for line in lines if line]
    if not rows or not all(re.fullmatch(PREDICTION, " ".join(row)) for row in rows):
        return False
    if any(not above and line for above, line in pairwise(lines)):
        return False
    scores = {field for row in rows for field in row[1:]}
    if len(rows) >= MANY_LINES and len(scores) > 1 and all(map(str.isdigit, scores)):
        return False
    if all(re.fullmatch(rf"{SCORE}(:[-+]1)?", row[0]) for row in rows):
        return all(len(row) == 1 or re.search(r"^[-+]?\d+(\.0*)?$|:", row[0]) for row in rows)
    if all(len(row) == 1 for row in rows) and any(re.search("[,;>]", row[0]) for row in rows):
        return False
    return len(rows) < MANY_LINES or len({row[0] for row in rows}) < 0.9 * len(rows)
