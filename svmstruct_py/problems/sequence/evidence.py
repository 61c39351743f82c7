"""Which columns are the word and the label, as far as a file's head shows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.data_formats.datasets import conll, conllu
from svmstruct_py.data_formats.datasets.svmlight_scan import NUMBER
from svmstruct_py.data_formats.datasets.tokens import LABEL_NAMES, WORD_NAMES, Dialect, named
from svmstruct_py.data_formats.errors import InputError, Message
from svmstruct_py.data_formats.io.source import Chunk, Source
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.features.misfit import PLACEHOLDERS
from svmstruct_py.metrics.chunk_tags import has_marked_tags, marked

ID_NAMES = ("id", "index", "idx", "sent_id", "sentence_id", "sentence", "doc_id", "token_id")
# The words' numbers may follow those of the document and the sentence.
LAST_NUMBER_COLUMN = 2
# Fewer words show too little of what a column is.
FEW_WORDS, MANY_WORDS = 10, 200
# Wider lines are features, with the label last.
MOST_COLUMNS = 200
TREEBANK = range(8, MOST_COLUMNS)


@dataclass(eq=False, repr=False)
class Evidence:
    source: Source
    dialect: Dialect

    def label(self, inputs: Sequence[int]) -> int:
        """Return the label's column, which is none of the `inputs`, or ask for it."""
        dialect, last = self.dialect, self.dialect.width - 1
        if (usual := dialect.usual_label()) is not None:
            return usual
        chunks = [at for at in self._chunk_columns if at not in inputs]
        if len(chunks) > 1 and chunks[-1] == last:
            # As in CoNLL-2003, phrases are an input for entities. A copy gets its own message.
            chunks = [at for at in chunks[:-1] if not self._serves(at, last)] + [last]
        if len(chunks) > 1:
            raise self._doubt(f"{self._titles(chunks)} each hold chunk tags")
        titled = named(dialect.style.names, LABEL_NAMES)
        if chunks and 0 < chunks[0] < last and chunks != titled and self._is_tag_set(last):
            raise self._doubt(f"both {self._titles([chunks[0], last])} may be the label")
        if len(found := chunks or titled) == 1:
            return found[0]
        # A treebank's last columns are seldom filled.
        is_treebank = dialect.style.numbered and dialect.width in TREEBANK and self._is_blank(last)
        if dialect.is_fixed or dialect.style.ragged or is_treebank:
            raise self._doubt("no column is plainly the label")
        if last and not inputs and named(dialect.style.names, WORD_NAMES) == [last]:
            if last > 1:
                raise self._doubt("the words are last, and no column is plainly the label")
            return 0
        if last == 1 and not inputs and self._are_words_last():
            raise self._doubt("the first column looks like tags, and the last like words")
        return last

    def inputs(self, label: int, is_found: bool, keeps_all: bool) -> list[int]:
        """Return the word, and the other inputs. `is_found` if the label was not named.

        A template numbers the columns itself, so it `keeps_all`.
        """
        dialect, names = self.dialect, self.dialect.style.names
        others = [at for at in range(dialect.width) if at != label]
        words = [at for each in WORD_NAMES for at in named(names, [each]) if at != label]
        if dialect.is_fixed:
            return words[:1] if isinstance(dialect, conllu.Filled) and words else [0]
        if keeps_all:
            return others
        unused = {*range(self._first_column), *named(names, ID_NAMES), *self._offset_columns()}
        unused |= {at for at in self._chunk_columns if not self._serves(at, label)}
        kept = [at for at in others if at not in unused] or others
        word = words[0] if words else kept[0]
        if dialect.style.ragged:
            return [word]
        if word < label < dialect.width - 1 and label in self._chunk_columns:
            # What follows chunk tags is about them, such as who gave them.
            kept = [at for at in kept if at < label or not (is_found or self._is_blank(at))]
        return [word, *(at for at in kept if at != word)]

    def silent_columns(self, taken: Sequence[int]) -> list[int]:
        """Return those with one value in the head, which may yet hold tags further down."""
        if self.dialect.usual_label() is not None:
            return []
        return [at for at, x in enumerate(self._columns) if len(x.names) == 1 and at not in taken]

    def refuse_rivals(self, chunk: Chunk, columns: Sequence[int], label: int) -> None:
        """Ask for the label if one of the `silent_columns` has chunk tags in this text."""
        found = self.dialect.scan(self.source, chunk, columns)
        for at, column in zip(columns, map(found.fields.column, range(len(columns))), strict=True):
            if has_marked_tags(column.names, np.bincount(column.codes)):
                first = np.argmax(np.array([bool(marked(x)) for x in column.names])[column.codes])
                cause = f"both {self._titles(sorted([at, label]))} may be the label"
                raise self._doubt(cause, found.numbers[first])

    @cached_property
    def _columns(self) -> list[Coded]:
        if self.dialect.width > MOST_COLUMNS:
            return []
        fields = self.dialect.preview(self.source)
        return list(map(fields.column, range(fields.codes.shape[1]))) if len(fields) else []

    @cached_property
    def _first_column(self) -> int:
        """Return the one after the words' numbers."""
        columns = self._columns
        for at, column in enumerate(columns[:-2][: LAST_NUMBER_COLUMN + 1]):
            # Before other numbers, they are more likely part of a table.
            if all(map(NUMBER.fullmatch, columns[at + 1].names)):
                continue
            is_placed = not at or len(column) >= max(FEW_WORDS, 3 * len(columns[0].names))
            numbers = [name.removesuffix(".0").encode() for name in column.tolist()]
            if is_placed and conll.are_numbers(numbers):
                return at + 1
        return 0

    def _offset_columns(self) -> list[int]:
        """Return the two that say where each word starts and ends in its text, if there are."""
        for at, pair in enumerate(pairwise(self._columns)):
            if all(name.isdecimal() and len(name) < 19 for column in pair for name in column.names):
                starts, ends = (_by_word(column, int) for column in pair)
                shares = (np.mean(ends - starts == _by_word(x, len)) for x in self._columns)
                if len(np.unique(ends - starts)) > 2 and max(shares) > 0.9:
                    return [at, at + 1]
        return []

    @cached_property
    def _chunk_columns(self) -> list[int]:
        """Tags such as PER count only in the last column, or where none has such as B-PER."""
        columns = dict(enumerate(self._columns))
        counts = {at: np.bincount(column.codes) for at, column in columns.items()}
        found = [
            at
            for at in columns
            if _has_marks(columns[at]) and has_marked_tags(columns[at].names, counts[at])
        ]
        plain = [
            at
            for at, column in columns.items()
            if "O" in column.names
            and 2 * counts[at][column.names.index("O")] >= len(column)
            and (len(column) >= FEW_WORDS or (found and column.names == ["O"]))
        ]
        return sorted({*found, *(at for at in plain if not found or at == len(columns) - 1)})

    def _serves(self, at: int, label: int) -> bool:
        """Say whether a column of chunk tags is no rival of the label's."""
        if label not in self._chunk_columns:
            return False
        own, other = self._columns[at], self._columns[label]
        is_copy = len(own.names) > 1 and len(own) >= MANY_WORDS and own.tolist() == other.tolist()
        return is_copy or (at < label and _are_phrases(own) and not _are_phrases(other))

    def _is_tag_set(self, at: int) -> bool:
        counts = np.bincount((column := self._columns[at]).codes)
        is_varied = len(counts) > 3 and counts.max() < 0.6 * len(column)
        return bool(is_varied and 3 * len(counts) <= len(column) and not self.dialect.is_fixed)

    def _is_blank(self, at: int) -> bool:
        column = self._columns[at]
        return bool(np.isin(column.names, ["", *PLACEHOLDERS])[column.codes].mean() > 0.5)

    def _are_words_last(self) -> bool:
        """Letters, such as those that sounds are predicted for, are few as well."""
        first, last = self._columns or [Coded.of("")] * 2
        n_words = len(last.names)
        is_many = len(last) >= MANY_WORDS and n_words > max(3 * len(first.names), len(last) / 8)
        return is_many and any(len(name) > 1 for name in first.names)

    def _titles(self, columns: Sequence[int]) -> str:
        names = self.dialect.style.names
        titles = [names[at] if at < len(names) else f"column {at}" for at in columns]
        return f"{', '.join(titles[:-1])} and {titles[-1]}"

    def _doubt(self, cause: str, line: int = 0) -> InputError:
        names = self.dialect.style.names[:20]
        choices = f"as one of {', '.join(names)}, or " * bool(names)
        hint = Message("Name the one to predict with {label_column}, {}counting from 0.", choices)
        return self.source.error(line or self.dialect.line, f"{cause}.", hint)


def _by_word(column: Coded, measure: Callable[[str], int]) -> Indices:
    return np.array(list(map(measure, column.names)), np.int64)[column.codes]


def _has_marks(column: Coded) -> bool:
    """Spare the words a closer look."""
    return 3 * sum("-" in name or "_" in name for name in column.names) >= len(column.names) - 2


def _are_phrases(column: Coded) -> bool:
    kinds = {tag[1] for tag in map(marked, column.names) if tag}
    return "NP" in kinds and bool(kinds & {"VP", "PP", "NC", "VC"})
