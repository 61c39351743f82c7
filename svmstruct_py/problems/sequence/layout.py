"""Which format a tagging file has, and which of its columns are inputs and label."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from svmstruct_py.core.errors import UsageError
from svmstruct_py.data_formats.datasets.conll import CONLLU_COLUMNS, first_word
from svmstruct_py.data_formats.datasets.sniff import DESCRIPTIONS, first_data_line, sniff
from svmstruct_py.data_formats.errors import Message, counted
from svmstruct_py.data_formats.io.source import MAX_LINE_BYTES, Source
from svmstruct_py.data_formats.models import stored

FORMATS = ("conll", "conllu", "svmhmm")


@dataclass(frozen=True)
class Layout:
    """Columns count from 0. SVM-hmm files have none."""

    format: str
    width: int = 0
    label: int = 0
    inputs: Sequence[int] = ()

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Layout":
        layout = cls(**state)
        if layout.format not in FORMATS:
            raise ValueError("its format is unknown")
        if layout.format == "svmhmm":
            return cls("svmhmm")
        widths = (len(CONLLU_COLUMNS),) * 2 if layout.conllu else (2, MAX_LINE_BYTES // 2)
        last = stored.whole(layout.width, *widths) - 1
        columns = [stored.whole(column, 0, last) for column in (layout.label, *layout.inputs)]
        if len(columns) < 2 or layout.label in columns[1:]:
            raise ValueError("its input columns are missing, or hold the label")
        return layout

    @classmethod
    def with_label_last(cls, n_inputs: int) -> "Layout":
        return cls("conll", n_inputs + 1, n_inputs, list(range(n_inputs)))

    @property
    def conllu(self) -> bool:
        return self.format == "conllu"

    def titles(self, columns: Sequence[int]) -> list[str]:
        """Name columns for a message."""
        return [CONLLU_COLUMNS[at] if self.conllu else f"column {at}" for at in columns]

    def without_label(self) -> list[int]:
        """Return the input columns of a file that lacks the label column."""
        return [column - (column > self.label) for column in self.inputs]


def find_layout(source: Source, settings: Mapping[str, Any]) -> Layout:
    """Work out the layout of a file that has its labels."""
    format_ = settings["format"] or sniff(source)
    if format_ in ("svmlight", "svmhmm", "multilabel"):
        if settings["label_column"] or settings["input_columns"]:
            raise UsageError(
                Message("{label_column} and {input_columns} apply to CoNLL and CoNLL-U files.")
            )
        return Layout("svmhmm")
    if format_ is not None and format_ not in FORMATS:
        raise source.error(
            first_data_line(source),
            f"this looks like {DESCRIPTIONS[format_]}; sequence reads CoNLL, CoNLL-U and SVM-hmm.",
            Message("If it is one of those, say which with {format}."),
        )
    if format_ is None or (first := first_word(source)) is None:
        raise source.error(None, "the file has no examples.")

    names = CONLLU_COLUMNS if format_ == "conllu" else ()
    width = len(names) or first[1]
    if width < 2:
        hint = "Each line is a word, any other columns, and a label, parted by white space."
        raise source.error(first[0], "the line has 1 column, so there is no label.", hint)
    label = _column(settings["label_column"] or ("UPOS" if names else "-1"), width, names)
    if chosen := settings["input_columns"] or ("FORM" if names else None):
        inputs = [_column(text, width, names) for text in chosen.split(",")]
    else:
        inputs = [column for column in range(width) if column != label]
    if label in inputs:
        raise UsageError(
            Message("the label's column cannot also be an input; see {input_columns}.")
        )
    return Layout(format_, width, label, inputs)


def _column(text: str, width: int, names: Sequence[str]) -> int:
    text = text.strip()
    if text.upper() in names:
        return names.index(text.upper())
    if re.fullmatch(r"-?[0-9]{1,9}", text) and -width <= int(text) < width:
        return int(text) % width
    known = f", or are named {', '.join(names)}" if names else ""
    raise UsageError(
        f"there is no column {text}: the file's {counted(width, 'column')} count from 0{known}."
    )
