"""JSON Lines, and which of its fields are tokens and tags, or text and spans."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from svmstruct_py.data_formats.datasets.json_records import (
    Record,
    Records,
    are_tags,
    is_list,
    records,
)
from svmstruct_py.data_formats.datasets.sample import Sample
from svmstruct_py.data_formats.datasets.span_lists import spans_in
from svmstruct_py.data_formats.datasets.spans import SPAN_NAMES, Spans
from svmstruct_py.data_formats.datasets.tokens import (
    DATA_LINE,
    LABEL_NAMES,
    WORD_NAMES,
    Like,
    Style,
    head,
    named,
)
from svmstruct_py.data_formats.errors import InputError, Message, quote_some
from svmstruct_py.data_formats.io.source import Chunk, Source

START = re.compile(r'(\[\s*)?\{\s*"([^"\\]|\\.)*"\s*:|\[\s*"([^"\\]|\\.)*"\s*,\s*\{\s*"')
TEXT_NAMES = (*WORD_NAMES, "sentence", "content", "data", "str_word", "full_text", "document")
# A record with more is no sentence.
MOST_FIELDS = 1000


def recognise(sample: Sample) -> str | None:
    return "jsonl" if START.match("".join(sample.data[:3])) or sample.mostly(START) else None


def dialect(source: Source, like: Like | None = None, asked: Sequence[str] = ()) -> Records:
    """Column 0 is the tokens or the text. `asked` may name that field, and then the labels'."""
    found = list(records(source, Chunk(head(source, like and DATA_LINE), 1)))
    line, sample = found[0][0] if found else 0, [record for _, record in found]
    names = list(dict.fromkeys(name for record in sample for name in record))[:MOST_FIELDS]
    if not found:
        return Records(0)

    def mostly(name: str, test: Callable[[Any], bool]) -> bool:
        return 2 * sum(test(record.get(name)) for record in sample) >= len(sample)

    def best(options: list[str]) -> str | None:
        if asked and asked[0] in names:
            return asked[0] if asked[0] in options else None
        usual = [options[at] for each in TEXT_NAMES for at in named(options, [each])]
        others = [x for at, x in enumerate(options) if at not in named(options, LABEL_NAMES)]
        return next(iter(usual or others[: len(others) == 1 and len(names) <= 3]), None)

    tokens = best(
        [name for name in names if mostly(name, is_list) and not _has_spans(sample, name)]
    )
    text = best([name for name in names if mostly(name, lambda value: isinstance(value, str))])
    spans = [name for name in names if _has_spans(sample, name)]
    others = [name for name in names if name != tokens and name not in spans]
    tags = [name for name in others if tokens and _fits(sample, name, tokens)]
    is_usual = bool(tokens and named([tokens], TEXT_NAMES))
    if text and (set(asked) & set(spans) or (not is_usual and tokens not in asked)):
        tokens = None
    if tokens and (tags or not text or not spans):
        return Records(1 + len(tags), Style([tokens, *tags]), line)
    if text:
        # The head may have no span at all, or a faulty one.
        usual = [names[at] for at in named(names, SPAN_NAMES)]
        spans = spans or [
            x for x in usual if mostly(x, lambda v: isinstance(v, list | dict | None))
        ]
        return Spans(1 + len(spans), Style([text, *spans]), line)
    raise source.error(
        line,
        f"no field plainly holds the tokens or the text, among {quote_some(names)}.",
        Message("Name it with {input_columns}."),
    )


def _fits(sample: Sequence[Record], name: str, tokens: str) -> bool:
    """Say whether a field has an entry for each token. One with a label's name must have."""
    pairs = [(record.get(name), record.get(tokens)) for record in sample]
    # Lists of numbers for each token are more likely its box or its offsets.
    test = are_tags if named([name], LABEL_NAMES) else _are_tags_or_null
    lists = [(own, other) for own, other in pairs if test(own) and isinstance(other, list)]
    n_fitting = sum(len(own or ()) == len(other) for own, other in lists)
    return 2 * n_fitting > len(pairs) or bool(n_fitting and named([name], LABEL_NAMES))


def _are_tags_or_null(value: object) -> bool:
    return isinstance(value, list) and is_list([tag for tag in value if tag is not None])


def _has_spans(sample: Sequence[Record], name: str) -> bool:
    first = next(filter(None, (record.get(name) for record in sample)), None)
    try:
        return next(spans_in(first), None) is not None
    except InputError:
        return False
