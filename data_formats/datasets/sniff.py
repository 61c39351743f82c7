"""The formats of data sets, and which one a file has.

A format is a module of this package and a line of FORMATS. The module's `recognise(sample)` returns
the format's name, or None. Formats that hold the same thing are read by the same functions.
"""

import re
from enum import Enum, auto
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from svmstruct_py.data_formats.datasets.sample import Sample
from svmstruct_py.data_formats.io.source import Source


class Holds(Enum):
    TOKENS = auto()
    TABLE = auto()
    VECTORS = auto()
    TREES = auto()
    MENTIONS = auto()
    PAIRS = auto()
    ALIGNMENTS = auto()


class Format(NamedTuple):
    description: str
    holds: Holds
    module: str

    @property
    def reader(self) -> ModuleType:
        return import_module(f"{__package__}.{self.module}")


# They are tried in this order: first those with a signature, and last what any text passes for.
FORMATS = {
    "coreference": Format("CoNLL-2012 coreference", Holds.MENTIONS, "coreference"),
    "jsonl": Format("JSON Lines", Holds.TOKENS, "json_lines"),
    "arff": Format("ARFF", Holds.TABLE, "arff"),
    "stockholm": Format("Stockholm", Holds.ALIGNMENTS, "stockholm"),
    "clustal": Format("Clustal", Holds.ALIGNMENTS, "clustal"),
    "a3m": Format("A3M", Holds.ALIGNMENTS, "a3m"),
    "frame": Format("a data frame", Holds.TABLE, "frames"),
    "forests": Format("SVM-light-TK lines with trees", Holds.VECTORS, "forests"),
    "fasta": Format("FASTA", Holds.ALIGNMENTS, "fasta"),
    "conllu": Format("CoNLL-U", Holds.TOKENS, "conllu"),
    "pairs": Format("pair features", Holds.PAIRS, "pairs"),
    "extreme": Format("multilabel lines below their counts", Holds.VECTORS, "extreme"),
    "taglines": Format("lines of words, a tab and tags", Holds.TOKENS, "tag_lines"),
    "tagged": Format("word/TAG lines", Holds.TOKENS, "word_tags"),
    "csv": Format("CSV", Holds.TABLE, "delimited"),
    "svmlight": Format("SVM-light lines", Holds.VECTORS, "svmlight"),
    "svmhmm": Format("SVM-light lines with qid", Holds.VECTORS, "svmlight"),
    "multilabel": Format("SVM-light lines with lists of labels", Holds.VECTORS, "svmlight"),
    "crfsuite": Format("CRFsuite's attributes", Holds.TOKENS, "crfsuite"),
    "trees": Format("bracketed trees", Holds.TREES, "trees"),
    "conll": Format("CoNLL columns", Holds.TOKENS, "conll"),
}


def sniff(source: Source, eager: bool = False) -> str | None:
    """Return a key of FORMATS, or None for a file with no data in it. `eager` is Sample's."""
    if source._format:
        return source._format
    sample = Sample(source, eager)
    asked = [each for each in FORMATS.values() if sample.data or each.holds is Holds.MENTIONS]
    return next(filter(None, (each.reader.recognise(sample) for each in asked)), None)


def first_data_line(source: Source) -> int | None:
    """Return the number of the first line that is neither blank nor a comment."""
    for chunk in source.preview():
        if match := re.search(rb"^[ \t]*[^\s#]", chunk.text, re.MULTILINE):
            return chunk.first_line + chunk.text.count(b"\n", 0, match.start())
    return None
