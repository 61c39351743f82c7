"""Words with nothing else, read as the CoNLL-U that has only their IDs and forms.

A word has a line, and a blank line ends its sentence; or a sentence has a line.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.data_formats.datasets import conllu
from svmstruct_py.data_formats.datasets.sniff import FORMATS, first_data_line, sniff
from svmstruct_py.data_formats.datasets.tokens import (
    BLANK_LINE,
    Sentences,
    head,
    short_lines,
    whole_sentences,
)
from svmstruct_py.data_formats.io.source import Chunk, Source

DIALECT = conllu.Filled(len(conllu.NAMES), conllu.STYLE)
WANTED = "Give CoNLL-U, a word a line, or a sentence a line with spaces between its words."
# With so many lines of one width, that is no chance.
MANY_LINES = 8
CELLS = re.compile(rb"\w[,;]\w")


@dataclass(eq=False, repr=False)
class Converted(Sentences):
    """`numbers` are the lines of the file, and `own_numbers` those of the converted text."""

    own_numbers: Indices


def is_across(source: Source) -> bool:
    """Say whether a line is a sentence. Refuse what has more than words."""
    lines = [line for line in head(source, BLANK_LINE).split(b"\n") if line.strip()]
    widths = {len(line.split()) for line in lines}
    has_cells = 2 * sum(bool(CELLS.search(line)) for line in lines) > max(len(lines), 2)
    if widths <= {1} and not has_cells:
        return False
    found = sniff(source, eager=True) or "conll"
    is_table = has_cells or (len(widths) == 1 and len(lines) >= MANY_LINES)
    if found not in ("conll", "csv") or is_table or any(b"\t" in line.strip() for line in lines):
        text = f"this looks like {FORMATS[found].description}, but the model is for CoNLL-U."
        raise source.error(first_data_line(source), text, WANTED)
    return True


def read_batches(source: Source, columns: Sequence[int]) -> Iterator[Sentences]:
    across = is_across(source)
    for chunk in source.chunks() if across else whole_sentences(source):
        lines, numbers, count = [], [], 0
        for number, line in [*short_lines(source, chunk), (0, b"")]:
            words = line.split() if across else [b" ".join(line.split())] * bool(line.strip())
            lines += [b"%d\t%b%b\n" % (k, x, b"\t_" * 8) for k, x in enumerate(words, count + 1)]
            numbers += [number] * len(words)
            count += len(words)
            if count and (across or not words):
                lines.append(b"\n")
                count = 0
        own = DIALECT.scan(source, Chunk(b"".join(lines), 1), columns)
        yield Converted(own.chunk, own.fields, np.array(numbers, np.int64), own.starts, own.numbers)


def in_place(sentences: Sentences) -> Sentences:
    """Return the sentences with the lines that they have in their chunk."""
    if isinstance(sentences, Converted):
        return replace(sentences, numbers=sentences.own_numbers)
    return sentences
