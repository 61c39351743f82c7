"""CoNLL files, and what their head shows: separators, a header, numbered words and comments."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence, Set
from dataclasses import replace
from itertools import groupby, pairwise
from typing import NamedTuple

from svmstruct_py.data_formats.datasets import vertical
from svmstruct_py.data_formats.datasets.columns import (
    CHUNK_TAG,
    DOCUMENT_MARK,
    QUOTED,
    Columns,
    unquoted,
)
from svmstruct_py.data_formats.datasets.sample import Sample
from svmstruct_py.data_formats.datasets.tokens import (
    BLANK_LINE,
    LABEL_NAMES,
    WORD_NAMES,
    Like,
    Style,
    head,
    named,
)
from svmstruct_py.data_formats.io.source import Source

SCORED = re.compile(r".+/-?[0-9]+\.[0-9]{6}")
CONFIDENCE = re.compile(r"Confidence=-?(inf|[0-9][-+.0-9e]*)")
NAME = re.compile(r"[^\W\d][\w.:#/() -]*")
ANNOTATIONS = ("pos", "pos_tag", "upos", "xpos", "xpostag", "lemma", "chunk", "entity", "class")
# Narrower columns that differ between sentences are more likely a mistake.
RAGGED_WIDTH = 6
# A tag that so many words lack is hardly one.
MANY_WORDS = 100
HEADER_ROWS = 3 * MANY_WORDS
TITLE_ROWS = 3


class Row(NamedTuple):
    """`sentence` counts the breaks above it."""

    line: int
    sentence: int
    text: bytes


def recognise(sample: Sample) -> str | None:
    return "conll"


def dialect(source: Source, like: Like | None = None) -> Columns:
    """The width is 0 if the file has no word."""
    if vertical.has_markup(text := head(source, like and BLANK_LINE)):
        found = _dialect(vertical.as_conll(text), like)
        if found.width > 1 or (like and like.style.vertical):
            return replace(found, style=replace(found.style, vertical=True))
    return _dialect(text, like)


def _dialect(text: bytes, like: Like | None) -> Columns:
    rows, hashed = _rows(text)
    if not rows and not (rows := [row for row in hashed if not re.match(rb"#+ .* .* ", row.text)]):
        return Columns(0)
    title = b""
    if n_titles := _count_titles(rows[:HEADER_ROWS], like):
        title = b"".join(line + b"\n" for line in text.split(b"\n")[: rows[n_titles - 1].line])
        rows = rows[n_titles:]
    found = replace(_separated(rows[1:] or rows, like), title=title)
    keeps_quotes = like and any(QUOTED.fullmatch(label.encode()) for label in like.labels)
    found = replace(found, is_quoted=_are_quoted(rows) and not keeps_quotes)
    if names := _header(rows[:HEADER_ROWS], found, like):
        header, rows = rows[0].text.strip(), [row for row in rows if row.text != rows[0].text]
        found = replace(found, header=header, width=found.width if rows else len(names))
    if rows and not found.style.tabs and not found.style.ragged:
        found = replace(found, width=len(found.split(rows[0].text)))
    is_numbered = like.style.numbered if like else found.width > 2
    is_numbered = is_numbered and are_numbers([row.text.split(None, 1)[0] for row in rows])
    style = replace(found.style, names=names[: found.width], numbered=is_numbered)
    found = replace(found, style=style, line=rows[0].line if rows else 0)
    if not hashed or is_numbered or found.width == 1:
        return replace(found, has_comments=bool(hashed) and is_numbered)
    fields = [found.split(row.text) for row in rows]
    tags = {each[-1] for each in fields} | {b"#", b"_", b"?"}
    tags |= {label.encode() for label in (like.labels if like else ())}
    found = replace(found, tags=tags, openers=_openers(found, hashed, fields, tags))
    return replace(found, has_comments=any(found.is_comment(row.text, False) for row in hashed))


def predicted_column(fields: Sequence[str]) -> int:
    """Return where a prediction's label is: last, or before labels' scores and a confidence."""
    if len(fields) > 1 and CONFIDENCE.fullmatch(fields[-1]):
        fields = fields[:-1]
    label = len(fields) - 1
    while label > 0 and SCORED.fullmatch(fields[label]):
        label -= 1
    names = [field.rpartition("/")[0] for field in fields[label + 1 :]]
    return label if names and fields[label] in names else len(fields) - 1


def are_numbers(fields: Sequence[bytes]) -> bool:
    """Say whether they count the words, from 0 or 1 in each sentence or on through the file."""
    numbers = [int(field) for field in fields if field.isdigit() and len(field) < 19]
    if 2 * len(numbers) <= len(fields):
        return False
    n_ranges = sum(bool(re.fullmatch(rb"\d+[-.]\d+", x)) for x in fields if not x.isdigit())
    is_filled = len(numbers) + n_ranges >= 0.95 * len(fields)
    n_steps = sum(b == a + 1 for a, b in pairwise(numbers))
    n_restarts = sum(number <= 1 for a, number in pairwise(numbers) if number != a + 1)
    is_orderly = n_steps + n_restarts >= 0.9 * (len(numbers) - 1) and 2 * n_steps >= n_restarts
    return is_filled and is_orderly and (numbers[0] <= 1 or n_steps > 9)


def _rows(text: bytes) -> tuple[list[Row], list[Row]]:
    """Return the lines that do not start with #, and those that do and stand above the former."""
    rows, hashed, sentence = list[Row](), list[Row](), 0
    for number, line in enumerate(text.split(b"\n"), 1):
        if not (bare := line.strip()) or (bare[:1] == b"-" and bare.split()[0] == DOCUMENT_MARK):
            sentence += 1
        elif not bare.startswith(b"#"):
            rows.append(Row(number, sentence, line))
        elif bare != vertical.STAND_IN and (len(rows) < 2 or rows[-1].sentence != sentence):
            hashed.append(Row(number, sentence, line.lstrip()))
    return rows, hashed


def _separated(rows: Sequence[Row], like: Like | None) -> Columns:
    """Tabs part the columns if they do so as regularly as any white space does."""
    by_blanks = [len(row.text.split()) for row in rows]
    by_tabs = [row.text.rstrip().count(b"\t") + 1 for row in rows]
    width, n_alike = Counter(by_blanks).most_common(1)[0]
    if 2 * by_tabs.count(1) > len(rows):
        style = Style(tabs=bool(like and like.style.tabs), ragged=_is_ragged(rows, by_blanks, like))
        return Columns(min(by_blanks) if style.ragged else width, style)
    if _is_ragged(rows, by_tabs, like):
        return Columns(min(by_tabs), Style(tabs=True, ragged=True))
    n_fields, n_regular = Counter(row.text.count(b"\t") + 1 for row in rows).most_common(1)[0]
    filled = max(n for n in [1, *by_tabs] if n <= n_fields)
    # Spaces part some of the columns, or several tabs line them up.
    is_mixed = n_alike >= 0.98 * len(rows) and width > filled and not (like and like.style.tabs)
    is_aligned = n_alike == len(rows) and width < filled
    if is_mixed or is_aligned or (width != filled and n_regular < n_alike):
        return Columns(width)
    return Columns(filled, Style(tabs=True))


def _are_quoted(rows: Sequence[Row]) -> bool:
    """Say whether every line's first text is in quotes, as R and spreadsheets may write it."""
    firsts = (re.sub(rb"^[\d\s]*", b"", row.text).partition(b"\t")[0] for row in rows)
    return len(rows) > 1 and all(map(QUOTED.match, firsts))


def _is_ragged(rows: Sequence[Row], widths: Sequence[int], like: Like | None) -> bool:
    may_vary = like.style.ragged if like else min(widths) < max(widths)
    if min(widths) < RAGGED_WIDTH or not may_vary:
        return False
    sentences = groupby(zip(rows, widths, strict=True), lambda pair: pair[0].sentence)
    return all(len({width for _, width in pairs}) == 1 for _, pairs in sentences)


def _count_titles(rows: Sequence[Row], like: Like | None) -> int:
    """Count the rows above a header that names the words' column."""
    for at, row in enumerate(rows[:-1][: TITLE_ROWS + 1]):
        if not named(row.text.replace(b'"', b"").decode().split(), WORD_NAMES):
            continue
        found = replace(_separated(rows[at + 1 :], like), is_quoted=_are_quoted(rows[at:]))
        tags = {found.split(each.text)[-1] for each in rows[at + 1 :]}
        has_words = any(found.fits(x.text) and found.split(x.text)[-1] in tags for x in rows[:at])
        if not has_words and found.width > 1 and named(_header(rows[at:], found, like), WORD_NAMES):
            return at
    return 0


def _header(rows: Sequence[Row], found: Columns, like: Like | None) -> list[str]:
    """Return the names in the first row, if it is plainly no word."""
    first = rows[0].text.strip()
    titles = first.split(b"\t") if found.style.tabs and b"\t" in first else first.split()
    titles = [unquoted(title.strip()) if found.is_quoted else title.strip() for title in titles]
    names = [title.decode() for title in titles]
    if like and like.style.names and set(names[:-1] or names) <= set(like.style.names):
        return names
    if len(names) < 2 or not all(map(NAME.fullmatch, names)):
        return []
    others = [found.split(row.text) for row in rows if row.text != rows[0].text]
    # A header may recur where files were joined, but not as often as a word.
    if len(rows) - len(others) > max(len(rows) / 3, 2):
        return []
    columns = [list(map(unquoted, x)) if found.is_quoted else x for x in zip(*others, strict=False)]
    is_new = [title not in column for title, column in zip(titles, columns, strict=False)]
    usual = {at for at in named(names, LABEL_NAMES + ANNOTATIONS) if all(is_new[at : at + 1])}
    if named(names, WORD_NAMES) and usual and not (like and like.labels & set(names)):
        return names
    if len(columns) > 2 and is_new[0] and is_new[-1] and are_numbers(columns[0]):
        return names
    pairs = zip(titles, columns, is_new, strict=False)
    odd = [_is_title(title, column) for title, column, new in pairs if new]
    return names if any(odd) and (is_new[-1] or len(odd) > 1) else []


def _is_title(title: bytes, column: Sequence[bytes]) -> bool:
    """Say whether it is unlike the tags below it."""
    values = set(column)
    if all(map(CHUNK_TAG.fullmatch, values)) and any(len(value) > 1 for value in values):
        is_stray = any(title in value for value in values)
        return not is_stray and not CHUNK_TAG.fullmatch(title) and len(column) > 4
    are_capitals = b"".join(values).decode().isupper() and re.search(rb"[a-z]{2}", title)
    return len(column) >= max(MANY_WORDS, 3 * len(values)) and bool(are_capitals)


def _openers(
    found: Columns, hashed: Sequence[Row], fields: Sequence[Sequence[bytes]], tags: Set[bytes]
) -> set[bytes]:
    """Return the first fields of the comments that a word could be taken for."""
    openers, doubtful = set(), defaultdict[bytes, set[bytes]](set)
    are_chunk_tags = all(CHUNK_TAG.fullmatch(each[-1]) for each in fields)
    for row in hashed:
        opener = row.text.split()[0]
        if found.is_comment(row.text, False):
            openers.add(opener)
        elif (last := found.split(row.text)[-1]) not in tags and not CHUNK_TAG.fullmatch(last):
            doubtful[opener].add(row.text.strip())
            lacks_tabs = found.style.tabs and b"\t" not in row.text
            is_title = row.line == 1 and opener == b"#" and len(fields) >= MANY_WORDS
            if are_chunk_tags or lacks_tabs or is_title or len(doubtful[opener]) > 1:
                openers.add(opener)
    return openers
