"""Whether a file is a table, which its format alone may not say."""

import re
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from svmstruct_py.core.errors import UsageError
from svmstruct_py.data_formats.datasets import delimited, table_files
from svmstruct_py.data_formats.datasets.cells import NO_NUMBER, is_number, name_key
from svmstruct_py.data_formats.datasets.sample import Sample
from svmstruct_py.data_formats.datasets.sniff import FORMATS, Holds, sniff
from svmstruct_py.data_formats.datasets.table import Expected, Table
from svmstruct_py.data_formats.errors import Message, option
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.metrics.chunk_tags import has_marked_tags
from svmstruct_py.problems.vector.tables.options import QUERY_COLUMN, TABLE_OPTIONS
from svmstruct_py.problems.vector.tables.roles import LIKELY

WORD_NAME = re.compile(r"words?|tokens?|form")
SENTENCE_NAME = re.compile(r"(sent(ence)?|seq(uence)?|doc(ument)?)( ?(id|idx|no|nr|num|number))?")
TAG_NAME = re.compile(r"(.* )?(tags?|[ux]?pos|ner)")
# One sentence is seldom longer.
MANY_ROWS = 50


def holds_table(source: Source, settings: Mapping[str, Any]) -> bool:
    """For a problem that takes tables. Colons more likely mean vectors gone wrong."""
    if (form := settings.get("format")) == "columns" or table_files.is_previewed(source):
        return True
    holds = Holds.VECTORS if form else FORMATS[sniff(source) or "svmlight"].holds
    given = [o.name for o in (*TABLE_OPTIONS, QUERY_COLUMN) if settings.get(o.name) is not None]
    if holds is Holds.VECTORS and given:
        raise UsageError(Message("{} is for tables, and this is none.", option(given[0])))
    if holds not in (Holds.TOKENS, Holds.ALIGNMENTS) or given:
        return holds is Holds.TABLE or bool(given)
    sample = Sample(source)
    return sample.mostly(r".*[ \t|,;]") and not (":" in sample.data[0] and sample.mostly(".*:"))


def is_plainly_table(source: Source) -> bool:
    """Columns that might be those of tokens are a table if they have quantities, or one header."""
    if (head := delimited.read_head(source, Expected())) is None:
        return False
    names, width = list(map(name_key, head.start.names)), head.start.width
    rows = [row for row in head.rows if len(row) == width]
    if not rows or any(map(WORD_NAME.fullmatch, names)) or _are_tags(Coded.of(r[-1] for r in rows)):
        return False
    cells = (
        {x for x in each if x.strip().lower() not in NO_NUMBER} for each in zip(*rows, strict=True)
    )
    numeric = [column for column in cells if column and all(map(is_number, column))]
    has_fractions = any(re.search(r"\d[.,]\d", x) for column in numeric for x in column)
    is_numeric = 2 * len(numeric) >= width and (has_fractions or len(numeric) > 2)
    records = [each for each in head.reading.records if each.first_line >= head.start.line]
    n_gaps = sum(b.first_line > a.last_line + 1 for a, b in pairwise(records))
    if n_gaps:
        return bool(names) and (is_numeric or has_fractions) and 5 * n_gaps <= len(rows)
    has_class = width > 2 and (len(rows) >= MANY_ROWS or any(map(LIKELY.fullmatch, names)))
    is_headed = bool(names) and (bool(numeric) or has_class)
    return is_numeric or (is_headed and not any(map(SENTENCE_NAME.fullmatch, names)))


def refuse_tokens(table: Table) -> None:
    """Tokens with their tags would be learned as rows that have no neighbours."""
    names = list(map(name_key, table.names))
    has_words, has_sentences, has_tags = (
        any(map(pattern.fullmatch, names)) for pattern in (WORD_NAME, SENTENCE_NAME, TAG_NAME)
    )
    if (has_words and (has_sentences or has_tags)) or _are_tags(table.columns[-1].values()):
        raise table.error(
            0,
            "this table seems to hold the tokens of sentences, with their tags.",
            Message(
                "To tag sentences, save it with tabs, and a blank line after each sentence. "
                "To classify each row alone, give {problem:multiclass}."
            ),
        )


def _are_tags(labels: Coded) -> bool:
    return has_marked_tags([str(name).strip() for name in labels.names], np.bincount(labels.codes))
