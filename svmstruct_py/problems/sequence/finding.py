"""Deciding a tagging file's layout, and finding a model's columns in another file."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.labels import Labels
from svmstruct_py.data_formats.datasets import conll, conllu, json_lines, word_tags
from svmstruct_py.data_formats.datasets.sniff import FORMATS, Holds, first_data_line, sniff
from svmstruct_py.data_formats.datasets.spans import PlainText, Spans
from svmstruct_py.data_formats.datasets.tokeniser import token_offsets
from svmstruct_py.data_formats.datasets.tokens import (
    BLANK_LINE,
    DATA_LINE,
    Dialect,
    Like,
    Style,
    head,
)
from svmstruct_py.data_formats.errors import Message, counted, quote_some
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.problems.base import require_format
from svmstruct_py.problems.sequence.evidence import FEW_WORDS, Evidence
from svmstruct_py.problems.sequence.layout import READABLE, WITH_FEATURES, Layout

# Words can pass for the weaker formats, but hardly for id:value pairs.
WORDLIKE = [name for name, x in FORMATS.items() if x.holds not in (Holds.VECTORS, Holds.PAIRS)]
NO_LABEL = {
    "jsonl": ("no field has a tag for each token, or spans.", "Give a list of either."),
    "tagged": ("the words have no tags.", "Write each as word/TAG or word_TAG."),
    "taglines": ("the words have no tags.", "Give a tab after the sentence, and then its tags."),
}


def format_of(source: Source, settings: Mapping[str, Any]) -> str:
    """Return one of READABLE."""
    format_: str | None = settings["format"] or sniff(source)
    if format_ is None:
        raise source.error(None, "the file has no examples.")
    if FORMATS[format_].holds is Holds.VECTORS:
        return "svmhmm"
    if format_ not in READABLE:
        raise source.error(
            first_data_line(source),
            f"this looks like {FORMATS[format_].description}; sequence reads CoNLL, CoNLL-U, "
            "word/TAG, JSON Lines, SVM-hmm and CRFsuite's attributes.",
            Message("If it is one of those, say which with {format}."),
        )
    return format_


def dialect_of(
    source: Source, format_: str, settings: Mapping[str, Any], like: Like | None = None
) -> Dialect:
    if format_ != "jsonl":
        dialect: Dialect = FORMATS[format_].reader.dialect(source, like)
        return dialect
    word = (settings["input_columns"] or "").partition(",")[0].strip()
    usual = like.style.names[0] if like and like.style.names else ""
    return json_lines.dialect(source, like, [word or usual, settings["label_column"] or ""])


def find_layout(
    source: Source, settings: Mapping[str, Any], trained: Layout | None = None
) -> Layout:
    """Work out the layout of a file that has its labels. Options outrank the `trained` one."""
    if (format_ := format_of(source, settings)) in WITH_FEATURES:
        if settings["label_column"] or settings["input_columns"]:
            raise UsageError(Message("{label_column} and {input_columns} apply to files of words."))
        return Layout(format_)
    trained = None if trained is None or trained.has_features else trained
    if trained and (trained.format, format_) == ("conll", "conllu") and trained.width > 10:
        format_ = "conll"
    dialect = dialect_of(source, format_, settings, Like(trained.style) if trained else None)
    if not dialect.line:
        raise source.error(None, "the file has no examples.")
    if dialect.width < 2:
        hint = "Each line is a word, any other columns, and a label, parted by white space."
        raise source.error(
            dialect.line,
            *NO_LABEL.get(format_, ("the line has 1 column, so there is no label.", hint)),
        )
    inputs, label, key = None, None, ""
    if trained and (usual := places(dialect, trained)) and usual[1] is not None:
        (inputs, label), key = usual, trained.key
        if not dialect.style.names and dialect.width == trained.width:
            dialect = replace(dialect, style=replace(dialect.style, names=trained.style.names))
    if settings["label_column"]:
        label, key = _label_column(settings["label_column"], dialect)
        inputs = None if inputs and label in inputs else inputs
    if settings["input_columns"]:
        inputs = [_column(text, dialect) for text in settings["input_columns"].split(",")]
    evidence = Evidence(source, dialect)
    is_found = label is None
    label = evidence.label(inputs or ()) if label is None else label
    silent = evidence.silent_columns([label, *(inputs or ())]) if is_found else []
    inputs = inputs or evidence.inputs(label, is_found, bool(settings["template"]))
    if label in inputs:
        raise UsageError(
            Message("the label's column cannot also be an input; see {input_columns}.")
        )
    if isinstance(dialect, Spans) and inputs != [0]:
        raise UsageError(Message("{input_columns} must name the text alone, if spans label it."))
    return Layout.of(replace(dialect, label=label, key=key), inputs, silent)


def locate(
    source: Source, trained: Layout, labels: Labels, is_text: bool = False
) -> tuple[Dialect, list[int]]:
    """Return how a test file is written, and its input columns. It may have no label."""
    like = Like(trained.style, set(map(str, labels.names)))
    if is_text or (trained.tokeniser and _is_plain_text(source, like)):
        require_spans(trained, labels)
        return PlainText(1, Style(["text"]), 1), [0]
    format_ = _test_format(source, trained, like)
    asked = {"input_columns": None, "label_column": trained.titles([trained.label])[0]}
    dialect = dialect_of(source, format_, asked, like)
    if not dialect.line:
        dialect = replace(dialect, width=max(dialect.width, trained.width))
    if (found := places(dialect, trained)) is None:
        require_format(source, (format_,))
        raise source.error(
            dialect.line,
            f"the line has {counted(dialect.width, 'column')}, but training had {trained.width}.",
            Message(
                "Give the same {} columns, or those without the label.{}",
                trained.width,
                "" if _bars_spans(trained, labels) else Message(" For raw text, give {text}."),
            ),
        )
    if isinstance(dialect, Spans) and (reason := _bars_spans(trained, labels)):
        raise source.error(dialect.line, reason, "Give a list of tokens.")
    if isinstance(dialect, conllu.Filled):
        dialect = replace(dialect, added=trained.titles([trained.label])[0], key=trained.key)
    return replace(dialect, label=found[1]), found[0]


def require_spans(trained: Layout, labels: Labels) -> None:
    if reason := _bars_spans(trained, labels):
        raise UsageError(reason)


def _bars_spans(trained: Layout, labels: Labels) -> str:
    if len(trained.inputs) != 1:
        return "the model needs more than words, so it takes no raw text."
    if not all(re.match("O$|[BI]-.", str(tag)) for tag in labels.names):
        return "the model's tags are not such as B-PER, so it finds no spans in a text."
    return ""


def _is_plain_text(source: Source, like: Like) -> bool:
    """It is not if its lines end in tags, or are tokens in sentences."""
    if sniff(source, eager=True) in ("jsonl", "conllu"):
        return False
    text = head(source, DATA_LINE)
    rows = [row for line in text.decode().split("\n") if (row := line.split())]
    n_tagged = sum(len(row) > 1 and row[-1] in {*like.labels, "_"} for row in rows)
    n_tokens = sum(len(row) == len(token_offsets(row[0])) == 1 for row in rows)
    are_tokens = BLANK_LINE.search(text.strip()) and n_tokens > max(0.8 * len(rows), FEW_WORDS)
    return 2 * n_tagged <= len(rows) and not are_tokens


def places(dialect: Dialect, trained: Layout) -> tuple[list[int], int | None] | None:
    """Return where a file has the trained inputs, and the label if it has one."""
    inputs, label, width = list(trained.inputs), trained.label, dialect.width
    names = [name.lower() for name in dialect.style.names[:width]]
    *wanted, answer = (title.lower() for title in trained.titles([*inputs, label]))
    if set(wanted) <= set(names):
        unnamed = label if len(trained.style.names) <= label < width else None
        return list(map(names.index, wanted)), names.index(answer) if answer in names else unnamed
    if dialect.format == "jsonl":
        return ([0], dialect.usual_label()) if len(inputs) == 1 else None
    if dialect.format == trained.format:
        if width == trained.width or (dialect.style.ragged and max(*inputs, label) < width):
            return inputs, label
        if dialect.style.numbered == trained.style.numbered:
            if width == trained.width - 1:
                return [column - (column > label) for column in inputs], None
            if max(inputs) < min(width, label) and width < trained.width:
                return inputs, None
    distinct = sorted(set(inputs))
    if width - len(distinct) in (0, 1) and not dialect.style.numbered:
        return list(map(distinct.index, inputs)), len(distinct) if width > len(distinct) else None
    return None


def _test_format(source: Source, trained: Layout, like: Like) -> str:
    if (found := sniff(source, eager=True)) in ("jsonl", "taglines"):
        return found
    if trained.format == "conllu":
        require_format(source, ("conllu", "conll", "crfsuite"))
        return "conllu"
    columns = conll.dialect(source, like)
    is_titled = re.match(rb"\s*>\w", head(source, DATA_LINE))
    if columns.width > 1 or is_titled:
        require_format(source, ("conll", *(WORDLIKE if columns.width > 1 else ())))
    if trained.format in ("tagged", "taglines") and not word_tags.are_columns(source, like):
        return trained.format
    return "conll"


def _label_column(text: str, dialect: Dialect) -> tuple[int, str]:
    """In CoNLL-U, MISC:name is the attribute `name` of the column MISC."""
    column, _, key = text.strip().partition(":")
    has_attributes = isinstance(dialect, conllu.Filled) and column.upper() in ("MISC", "FEATS")
    if has_attributes and key and text not in dialect.style.names:
        return _column(column, dialect), key
    if dialect.style.ragged and text.strip().startswith("-"):
        raise UsageError(Message("the width varies, so {label_column} cannot count from the end."))
    return _column(text, dialect), ""


def _column(text: str, dialect: Dialect) -> int:
    text, names, width = text.strip(), dialect.style.names, dialect.width
    for spelled in (names, [name.lower() for name in names]):
        for own in (text, text.lower()):
            if own in spelled:
                return spelled.index(own)
    if re.fullmatch(r"-?[0-9]{1,9}", text) and -width <= int(text) < width:
        return int(text) % width
    listed = ", ".join(names) if len(names) < 20 else quote_some(names)
    known = f", or are named {listed}" if names else ""
    raise UsageError(
        f"there is no column {text}: the file's {counted(width, 'column')} count from 0{known}."
    )
