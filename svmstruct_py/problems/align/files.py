"""Pairs of sequences and their alignments, from files or from memory."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from svmstruct_py.core.dataset import Dataset, Examples, some
from svmstruct_py.core.errors import InputError
from svmstruct_py.cython_ext.base.arrays import Indices, Mask
from svmstruct_py.data_formats.datasets import fasta
from svmstruct_py.data_formats.datasets.alignments import Pair, Record
from svmstruct_py.data_formats.datasets.sniff import FORMATS, Holds, sniff
from svmstruct_py.data_formats.errors import counted, quote
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.problems.align.rows import Path, Rows, letters_of, path_of
from svmstruct_py.problems.base import require_format


@dataclass(eq=False, repr=False)
class Aligned(Dataset):
    """Pairs whose two rows have one length."""

    pairs: Sequence[Pair]

    @classmethod
    def of(cls, examples: Examples) -> "Aligned":
        if isinstance(examples, Aligned):
            return examples
        return cls([alignment_in_memory(x, y) for x, y in examples])

    def take(self, chosen: Indices) -> "Aligned":
        return Aligned(some(self.pairs, chosen))

    def __len__(self) -> int:
        return len(self.pairs)

    def example(self, index: int) -> tuple[Rows, Rows]:
        return sequences_of(self.pairs[index]), texts_of(self.pairs[index])

    def cases(self) -> tuple[bool, ...]:
        """Say whether any letter is in upper case, and whether any is in lower case."""
        rows = [record.row for pair in self.pairs for record in pair]
        return tuple(any(case(row) != row for row in rows) for case in (str.lower, str.upper))

    def paths(self, marked: bool) -> list[tuple[Path, Mask]]:
        return [path_of(texts_of(pair), marked) for pair in self.pairs]


def texts_of(pair: Pair) -> Rows:
    return pair[0].row, pair[1].row


def sequences_of(pair: Pair) -> Rows:
    return letters_of(pair[0].row), letters_of(pair[1].row)


def pair_in_memory(rows: Any) -> Pair:
    is_pair = isinstance(rows, tuple | list) and len(rows) == 2
    if not is_pair or not all(isinstance(row, str) for row in rows):
        raise InputError(
            f"sequences and their alignment are two strings each: {quote(repr(rows))}."
        )
    first, second = (Record("", unicodedata.normalize("NFC", row)) for row in rows)
    return first, second


def alignment_in_memory(x: Any, y: Any) -> Pair:
    pair = _require_aligned(pair_in_memory(y), None)
    if sequences_of(pair) != sequences_of(pair_in_memory(x)):
        raise InputError(f"the alignment {quote(repr(y))} has other letters than its sequences.")
    return pair


def reader_of(source: Source, eager: bool = False) -> ModuleType:
    found = FORMATS.get(sniff(source, eager) or "")
    if found and found.holds is Holds.ALIGNMENTS:
        return found.reader
    start = next((text for chunk in source.preview() if (text := chunk.text.lstrip())), b"")
    if not start.startswith((b">", b";")):
        require_format(source, ("fasta", "conll"))  # plain text gets the reader's message
    return fasta


def read_pairs(source: Source, eager: bool = False) -> Iterator[list[Pair]]:
    yield from reader_of(source, eager).read_batches(source)


def read_aligned(source: Source) -> Aligned:
    pairs = [_require_aligned(pair, source.name) for batch in read_pairs(source) for pair in batch]
    if not pairs:
        raise source.error(None, "the file has no examples.")
    return Aligned(pairs)


def read_predictions(source: Source, gold: Aligned, gold_name: str) -> Aligned:
    found = read_aligned(source)
    for true_pair, pair in zip(gold.pairs, found.pairs, strict=False):
        for truth, record in zip(true_pair, pair, strict=True):
            if letters_of(record.row) != letters_of(truth.row):
                message = f"the letters are not those of the record at {gold_name}:{truth.line}."
                raise source.error(record.line, message)
    if len(found) > len(gold):
        message = f"one prediction too many: {gold_name} has {counted(len(gold), 'pair')}."
        raise source.error(found.pairs[len(gold)][0].line, message)
    if len(found) < len(gold):
        message = (
            f"no prediction for this pair: {source.name} ends after {counted(len(found), 'pair')}."
        )
        raise InputError(message, gold_name, gold.pairs[len(found)][0].line)
    return found


def _require_aligned(pair: Pair, path: str | None) -> Pair:
    first, second = pair
    if len(first.row) != len(second.row):
        names = [quote(record.title or record.row) for record in pair]
        raise InputError(
            f"the row {names[1]} has {counted(len(second.row), 'column')}, "
            f"but its partner {names[0]} has {len(first.row):,}.",
            path,
            second.line,
            "The two rows of an alignment have the same length, with - or . for gaps.",
        )
    return pair
