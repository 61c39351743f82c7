"""Recognising a format from a file's first lines."""

import re
from collections.abc import Iterator

from svmstruct_py.data_formats.datasets.svmlight import NUMBER
from svmstruct_py.data_formats.io.source import Source

DESCRIPTIONS = {
    "conll": "CoNLL columns",
    "conllu": "CoNLL-U",
    "svmlight": "SVM-light lines",
    "svmhmm": "SVM-light lines with qid",
    "multilabel": "SVM-light lines with lists of labels",
    "trees": "bracketed trees",
    "coreference": "CoNLL-2012 coreference",
    "pairs": "pair features",
    "fasta": "FASTA",
    "arff": "ARFF",
    "csv": "CSV",
}
SAMPLE_LINES = 200
BEGIN_DOCUMENT = re.compile(r"#\s*begin document", re.ASCII)
# The pair must end the line or be followed by another, unlike a time of day in a column.
SVMLIGHT_LINE = re.compile(r"[^#]*?(^|\s)(qid:\S*|(\d+|cost|sid):\S+)(\s*(#|$)|\s+\S+:)", re.ASCII)
# A label and two items. In a list of labels, all but the last would end with a comma.
PAIR_LINE = re.compile(r"[-+]?[\d.]+\s+[^\s:#]*[^\s:#,]\s+[^\s:#]+(\s|$)", re.ASCII)


def sniff(source: Source, eager: bool = False) -> str | None:
    """Return a key of DESCRIPTIONS, or None for a file with no data in it.

    If `eager`, do not wait for more of a pipe once one line of data has arrived.
    """
    if source._format:
        return source._format
    comments: list[str] = []
    data: list[str] = []
    for line in _content(source, eager):
        (comments if line.startswith("#") else data).append(line)
        if len(data) == SAMPLE_LINES:
            break
    if any(map(BEGIN_DOCUMENT.match, comments)):
        return "coreference"
    if not data:
        return None
    if any(line.lower().startswith("@relation") for line in data):
        return "arff"

    def mostly(pattern: str | re.Pattern[str]) -> bool:
        return 2 * sum(bool(re.match(pattern, line)) for line in data) > len(data)

    rest = [line for line in data if not line.startswith(";")]
    if len(rest) > 1 and rest[0].startswith(">") and mostly(r"[>;]|\S+$|(\S{10} )+\S+$"):
        return "fasta"
    if mostly(r"\d+([-.]\d+)?(\t[^\t]*){9}$") and re.match(r"[01]\b", data[0]):
        return "conllu"
    pairs = sum(bool(SVMLIGHT_LINE.match(line)) for line in data)
    if pairs and pairs > sum(len(line.split()) > 1 for line in data) / 2:
        if mostly(PAIR_LINE):
            return "pairs"
        if any(re.search(r"(^|\s)qid:", line.partition("#")[0]) for line in data):
            return "svmhmm"
        lists = sum(bool(re.match(r"\d+, ?\d", line)) for line in data)
        return "multilabel" if lists > 1 else "svmlight"
    if all(NUMBER.fullmatch(line) for line in data):
        return "svmlight"
    if re.match(r"\(\s*[^\s()]*\s*\([^\s()/]", data[0]):
        return "trees"
    if data[0].startswith("(") and mostly(r".*\([^\s()]+ [^\s()]+\)|\(\s*\(?[^\s()]*$"):
        return "trees"
    if mostly(r"[^\s,;]*[,;]\S+$|[^,]*(,[^,]*){3,}$") and not mostly(r".*\s[^\s,]+$"):
        return "csv"
    return "conll"


def first_data_line(source: Source) -> int | None:
    """Return the number of the first line that is neither blank nor a comment."""
    for chunk in source.preview():
        if match := re.search(rb"^[ \t]*[^\s#]", chunk.text, re.MULTILINE):
            return chunk.first_line + chunk.text.count(b"\n", 0, match.start())
    return None


def _content(source: Source, eager: bool) -> Iterator[str]:
    has_data = False
    for chunk in source.preview():
        for match in re.finditer(rb"\S[^\n]*", chunk.text):
            line = match[0][:2000].rstrip().decode(errors="ignore")
            yield line
            has_data |= not line.startswith("#")
        if eager and has_data:
            return
