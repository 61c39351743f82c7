"""Weka's ARFF, dense or sparse, with the labels that MEKA or Mulan's XML file names.

liac-arff splits the rows. It is told that every attribute is a string, since it knows no dates
or ranges, and would cut the fraction off a value that is declared an integer.
"""

import csv
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from svmstruct_py.data_formats.datasets.cells import MISSING, number
from svmstruct_py.data_formats.datasets.sample import SAMPLE_LINES, Sample
from svmstruct_py.data_formats.datasets.table import (
    CATEGORY,
    NUMBER,
    Column,
    Expected,
    Table,
    check_width,
    distinct_names,
)
from svmstruct_py.data_formats.errors import InputError, counted, quote, quote_some
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
DECLARATION = re.compile(rf"(?i)@attribute\s*({QUOTED}|[^\s{{]+)\s*(\S.*)")
COMMENT = re.compile(rf"({QUOTED})|%.*|['\"].*()")
# Weka parts values by white space as well as by commas.
GAP = re.compile(rf"({QUOTED}|['\"].*)|\s*,\s*|\s+")
WEIGHT = re.compile(r"\{ *([\d.]+) *\}$")
MEKA = re.compile(r"[:\s]-C\s*(-?\d{1,9})")
KINDS = dict.fromkeys(["numeric", "real", "integer"], NUMBER) | {"string": None, "date": None}
CELLS_A_BATCH = 1 << 18

Line = tuple[int, str]


class Attribute(NamedTuple):
    """`values` are those of a nominal one. A sparse row leaves out the first."""

    name: str
    kind: str | None
    values: Sequence[str] = ()


def recognise(sample: Sample) -> str | None:
    """The comments above the header may be longer than the sample."""
    lines = [line.lower() for line in sample.data if not line.startswith("%")]
    is_declared = any(re.match(r"@(relation|attribute)\s", line) for line in lines[:5])
    return "arff" if is_declared or (not lines and len(sample.data) == SAMPLE_LINES) else None


def read_batches(source: Source, expected: Expected, span: range) -> Iterator[Table]:
    """Yield the rows on the lines of `span`."""
    lines = _without_comments(source)
    relation, attributes = _read_header(source, lines)
    labels = _meka_labels(source, relation, attributes) or _mulan_labels(source, attributes)
    rows = (line for line in lines if line[0] in span)
    while first := next(rows, None):
        is_sparse = first[1].startswith("{")
        batch = [first, *islice(rows, None if is_sparse else CELLS_A_BATCH // len(attributes))]
        costs = np.ones(len(batch))
        for row, (line, text) in enumerate(batch):
            if text.endswith("}") and (weight := WEIGHT.search(text)) and weight.start():
                costs[row], batch[row] = number(weight[1]), (line, text[: weight.start()])
                if not costs[row] < 1e100:
                    raise source.error(line, f"{quote(weight[1])} is not a weight.")
        decoded = _decoded(source, batch, len(attributes), is_sparse)
        columns = (_sparse if is_sparse else _dense)(attributes, decoded, len(batch))
        numbers, form = np.array([line for line, _ in batch]), "in sparse ARFF" * is_sparse
        table = Table(columns, numbers, source, form or "in ARFF", labels=labels, costs=costs)
        _check_values(table, attributes)
        yield table


def _without_comments(source: Source) -> Iterator[Line]:
    for line, text in source.lines():
        if "%" in text:
            text = COMMENT.sub(lambda match: "" if match[0][0] == "%" else match[0], text)
        if text := text.strip(" \t\x1a"):
            yield line, text


def _read_header(source: Source, lines: Iterator[Line]) -> tuple[Line, list[Attribute]]:
    relation, attributes, line = (1, ""), list[Attribute](), 1
    for line, text in lines:
        if text.lower().startswith("@data") and attributes:
            names = distinct_names(each.name for each in attributes)
            return relation, [a._replace(name=n) for a, n in zip(attributes, names, strict=True)]
        if text.lower().startswith("@relation"):
            relation = line, text
        elif declared := DECLARATION.fullmatch(text):
            attributes.append(_attribute(source, line, declared[1], declared[2], lines))
            check_width(source, line, len(attributes))
        else:
            raise source.error(line, f"{quote(text)} is not of the form @attribute NAME TYPE.")
    raise source.error(line, "the ARFF file ends before its @data line.")


def _attribute(source: Source, line: int, name: str, kind: str, lines: Iterator[Line]) -> Attribute:
    name = re.sub(r"\\(.)", r"\1", name[1:-1]) if re.fullmatch(QUOTED, name) else name
    if not kind.startswith("{"):
        if (word := re.split(r"[\s[(]", kind.lower())[0]) not in KINDS:
            hint = "The types are numeric, real, integer, string, date, and {a, list}."
            raise source.error(line, f"the attribute's type {quote(kind)} cannot be read.", hint)
        return Attribute(name, KINDS[word])
    parts = [kind]
    while not parts[-1].endswith("}"):
        if (text := next(lines, (0, "@"))[1]).startswith("@"):
            raise source.error(line, "the list of values is not closed by }.")
        parts.append(text)
    listed = _with_commas(" ".join(parts)[1:-1].strip())
    n_values = 1 + re.sub(QUOTED, "", listed).count(",")
    values = next(_decoded(source, [(line, listed or MISSING)], n_values, False))
    values = [(value or MISSING).strip() for value in values]
    return Attribute(name, NUMBER if values == ["0", "1"] else CATEGORY, values)


def _with_commas(text: str, width: int | None = None) -> str:
    """To Weka two commas are as one, and to others they hold a missing value."""
    if " " in text or "\t" in text:
        text = GAP.sub(lambda match: match[1] or ",", text)
    if width is None or text.count(",") >= width:
        text = re.sub(rf"({QUOTED}|['\"].*)|,,+", lambda match: match[1] or ",", text).strip(",")
    return text


def _decoded(source: Source, rows: Iterable[Line], width: int, is_sparse: bool) -> Iterator[Any]:
    import arff

    line, text = 0, ""

    def texts() -> Iterator[str]:
        nonlocal line, text
        for line, text in rows:
            if text.startswith("{") != is_sparse:
                raise source.error(line, "the file mixes sparse and dense rows.")
            yield text.rstrip(", \t") if is_sparse else _with_commas(text, width) or MISSING

    header = ["@relation r", *(f"@attribute {at} string" for at in range(width)), "@data"]
    form = arff.LOD_GEN if is_sparse else arff.DENSE_GEN
    try:
        yield from arff.load(chain(header, texts()), return_type=form)["data"]
    except (arff.ArffException, ValueError, TypeError, csv.Error):
        wanted = "{index value, ...}, with indices from 0," if is_sparse else "a value"
        raise source.error(
            line,
            f"{quote(text)} is not {wanted} for each of {counted(width, 'attribute')}.",
            "Put a value with spaces or commas in quotes, and write ? for a missing one.",
        ) from None


def _packed(values: Iterable[str | None]) -> str:
    return "\0".join([value.replace("\0", " ") if value else MISSING for value in values])


def _dense(attributes: Sequence[Attribute], rows: Iterable[Any], length: int) -> list[Column]:
    columns = zip(attributes, zip(*rows, strict=True), strict=True)
    return [Column(each.name, _packed(cells), length, each.kind) for each, cells in columns]


def _sparse(attributes: Sequence[Attribute], rows: Iterable[Any], length: int) -> list[Column]:
    given = defaultdict[int, dict[int, str | None]](dict)
    for row, pairs in enumerate(rows):
        for at, value in pairs.items():
            given[at][row] = value

    def column(cells: dict[int, str | None], name: str, kind: str | None, first: str) -> Column:
        if kind == NUMBER:
            return Column(name, _packed(cells.values()), length, kind, rows=np.fromiter(cells, int))
        return Column(name, _packed(cells.get(row, first) for row in range(length)), length, kind)

    return [
        column(given.pop(at, {}), name, kind, values[0] if values else MISSING)
        for at, (name, kind, values) in enumerate(attributes)
    ]


def _check_values(table: Table, attributes: Sequence[Attribute]) -> None:
    for column, (name, _, declared) in zip(table.columns, attributes, strict=True):
        if not declared:
            continue
        known, values = {*declared, MISSING}, Coded.of(str(column.content).split("\0"))
        for code, value in enumerate(values.names):
            if value and value.strip() not in known:
                at = int(np.argmax(values.codes == code))
                message = f"{quote(value)} is not among the values of {quote(name)}."
                raise table.error(at if column.rows is None else column.rows[at], message)


def _meka_labels(source: Source, relation: Line, attributes: Sequence[Attribute]) -> list[str]:
    """-C counts them from the start, or from the end. Weka's filters add options of their own."""
    found = MEKA.search(relation[1].partition("weka.filters")[0])
    if abs(n := int(found[1]) if found else 0) >= len(attributes):
        have = counted(len(attributes), "attribute")
        raise source.error(relation[0], f"-C {n} leaves no input among the {have}.")
    return [each.name for each in (attributes[n:] if n < 0 else attributes[:n])]


def _mulan_labels(source: Source, attributes: Sequence[Attribute]) -> list[str]:
    """scene.xml serves scene.arff, scene-train.arff.gz and their like."""
    from xml.etree import ElementTree

    folder, file = os.path.split(source.path)
    ends = reversed([match.start() for match in re.finditer(r"(?i)[-_. ]|train|test|$", file)])
    paths = (
        os.path.join(folder, file[:end] + kind) for end in ends for kind in (".xml", ".xml.gz")
    )
    if (path := next(filter(os.path.isfile, paths), None)) is None:
        return []
    try:
        root = ElementTree.fromstring("\n".join(x for _, x in Source(path).lines()).strip())
    except ElementTree.ParseError as error:
        raise InputError("the list of labels is not valid XML.", path, error.position[0]) from None
    listed = {" ".join(each.get("name", "").split()) for each in root.iterfind(".//{*}label")}
    names = [each.name for each in attributes if each.name in listed]
    if names and (lacking := sorted(listed - set(names))):
        raise source.error(None, f"{path} names labels that it lacks: {quote_some(lacking)}.")
    return names
