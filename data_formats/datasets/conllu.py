"""Named columns that predictions fill: CoNLL-U, CoNLL-U Plus and CoNLL-2009."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from svmstruct_py.cython_ext.text.scan_error import ScanError
from svmstruct_py.data_formats.datasets import conll
from svmstruct_py.data_formats.datasets.columns import (
    Columns,
    by_line,
    encoded,
    probabilities,
    with_attribute,
)
from svmstruct_py.data_formats.datasets.sample import Sample
from svmstruct_py.data_formats.datasets.tokens import (
    BLANK_LINE,
    Like,
    Predicted,
    Sentences,
    Style,
    head,
)
from svmstruct_py.data_formats.errors import InputError, counted
from svmstruct_py.data_formats.io.source import Chunk, Source
from svmstruct_py.data_formats.records import Coded

NAMES = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
NAMES_2009 = (
    *("ID", "FORM", "LEMMA", "PLEMMA", "POS", "PPOS", "FEAT", "PFEAT"),
    *("HEAD", "PHEAD", "DEPREL", "PDEPREL", "FILLPRED", "PRED"),
)
STYLE = Style(NAMES, tabs=True, numbered=True)
DECLARATION = re.compile(rb"^[ \t]*#[ \t]*global\.columns[ \t]*=(.*\S.*)", re.MULTILINE)
FIRST_WORD = re.compile(rb"^\d+\t.*", re.MULTILINE)
LINE_2009 = re.compile(r"\d+(\s+\S+){7}(\s+(\d+|_)){2}(\s+\S+){2}\s+[Y_]\s+\S")
# Beyond ten columns, HEAD and DEPS must be in their places.
LINE = re.compile(r"\d+([-.]\d+)?(\t[^\t]*){5}(?:(\t[^\t]*){4}$|\t(\d+|_)\t[^\t]*\t(?!\d+\t).*\t)")


@dataclass(frozen=True)
class Filled(Columns):
    """A file that lacks the label's column gets it last, under the name `added`."""

    added: str = ""

    format: ClassVar[str] = "conllu"
    is_fixed: ClassVar[bool] = True

    @property
    def fills(self) -> bool:
        return True

    @property
    def remarks(self) -> list[str]:
        names = tuple(self.style.names)
        if names == NAMES:
            return ["further columns"] * (self.width > len(NAMES))
        return ["CoNLL-2009's columns" if names == NAMES_2009 else "declared columns"]

    @property
    def bars_notes(self) -> str:
        if (misc := self.place("MISC")) is None:
            return "writes to MISC, which this file lacks"
        is_taken = misc == self.label and not self.key
        return "writes to MISC, which this model's labels need" * is_taken

    @property
    def own_columns(self) -> list[int]:
        """Return those that the format leaves to the file."""
        names = [name.upper() for name in self.style.names] + [""] * self.width
        return [at for at in range(self.width) if names[at] not in NAMES + NAMES_2009]

    def usual_label(self) -> int | None:
        return None if self.own_columns else self.place("UPOS", "POS", "XPOS")

    def scan(self, source: Source, chunk: Chunk, columns: Sequence[int]) -> Sentences:
        found = super().scan(source, chunk, columns)
        if self.key and columns[-1] == self.label:
            cells, pattern = found.fields.column(-1), rf"(?:^|\|){re.escape(self.key)}=([^|]*)"
            values = [match[1] if (match := re.search(pattern, x)) else "_" for x in cells.names]
            merged = Coded.of([*found.fields.names, *values])
            found.fields.codes[:, -1] = merged.codes[len(found.fields.names) :][cells.codes]
            found.fields.names = merged.names
        return found

    def _fault(self, source: Source, line: int, error: ScanError) -> InputError:
        if error.kind == "id":
            return source.error(line, "a CoNLL-U line must start with a word's id or #.")
        if self.style.ragged:
            return super()._fault(source, line, error)
        found = counted(int(error.detail.split()[0]), "column")
        owner = "CoNLL-U" if self.width == len(self.style.names) == len(NAMES) else "this file"
        return source.error(
            line, f"the line has {found}; {owner} has {self.width}, parted by tabs."
        )

    def write(self, sentences: Sentences, predicted: Predicted) -> bytes:
        """Replace the label of each word. Probabilities and confidences go to MISC."""
        labels, shares, confidences, _ = predicted
        written = self._filled(sentences, labels)
        if self.label is None:
            words = {index for index, _ in by_line(sentences, labels)}
            written = [x if at in words else self._widened(x) for at, x in enumerate(written)]
        notes = {} if shares is None else {b"Marginals": probabilities(labels, shares, ",")}
        notes |= {} if confidences is None else {b"Confidence": Coded.of(confidences)}
        for key, note in notes.items():
            misc = self.place("MISC")
            assert misc is not None
            for index, text in by_line(sentences, note):
                fields = written[index].split(b"\t")
                fields[misc] = with_attribute(fields[misc], key, text)
                written[index] = b"\t".join(fields)
        return b"\n".join(written)

    def fill(self, sentences: Sentences, columns: Mapping[int, Coded]) -> bytes:
        """Return the text with these columns of each word replaced."""
        lines, places = sentences.chunk.text.split(b"\n"), list(columns)
        written, joint = [line.strip() for line in lines], b"\t" if self.style.tabs else b" "
        indices = (sentences.numbers - sentences.chunk.first_line).tolist()
        for index, *cells in zip(indices, *map(encoded, columns.values()), strict=True):
            fields = self._fields(lines[index], written[index])
            for at, place in enumerate(places):
                fields[place] = cells[at]
            written[index] = joint.join(fields)
        return b"\n".join(written)

    def _widened(self, line: bytes) -> bytes:
        if DECLARATION.match(line):
            return line + b" " + self.added.encode()
        return line + b"\t_" if self.style.numbered and line[:1].isdigit() else line

    def place(self, *wanted: str) -> int | None:
        """Return the column that has the first of these names, if any has one."""
        names = [name.upper() for name in self.style.names]
        return next((names.index(name) for name in wanted if name in names), None)


def recognise(sample: Sample) -> str | None:
    if any(DECLARATION.match(line.encode()) for line in sample.comments):
        return "conllu"
    has_columns = sample.mostly(LINE) or sample.mostly(LINE_2009)
    return "conllu" if has_columns and re.match(r"[01]\b", sample.data[0]) else None


def dialect(source: Source, like: Like | None = None) -> Filled:
    text = head(source, like and BLANK_LINE)
    declared, first = DECLARATION.search(text), FIRST_WORD.search(text)
    if not declared and first and first[0].count(b"\t") == 9:
        return Filled(len(NAMES), STYLE, text.count(b"\n", 0, first.start()) + 1)
    found = conll.dialect(source, Like(STYLE) if like else None)
    if declared:
        names: Sequence[str] = declared[1].decode().split()
        style = Style(names, tabs=True, numbered=names[0].upper() == "ID")
        return Filled(len(names), style, found.line, openers=found.openers, tags=found.tags)
    rows = re.findall(r"(?m)^\d.*", text.decode())[:20]
    if found.width >= len(NAMES_2009) and 2 * sum(map(_is_2009, rows)) > len(rows):
        style = Style(NAMES_2009, found.style.tabs, numbered=True, ragged=True)
        return Filled(len(NAMES_2009), style, found.line)
    if like and not like.style.ragged and tuple(like.style.names) not in ((), NAMES):
        names = like.style.names[: found.width or None]
        return Filled(len(names), replace(like.style, names=names), found.line)
    style = replace(STYLE, ragged=found.style.ragged)
    return Filled(max(found.width * found.style.tabs, len(NAMES)), style, found.line)


def _is_2009(line: str) -> bool:
    """A test file has no heads, but neither has it one in CoNLL-U's place."""
    return bool(LINE_2009.match(line)) and not line.split()[6].isdigit()
