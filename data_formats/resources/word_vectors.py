"""Word vectors as text: a word and its numbers on each line, as GloVe and word2vec write them."""

import re
import unicodedata
from itertools import dropwhile

import numpy as np
from numpy.typing import NDArray

from svmstruct_py.data_formats.datasets.svmlight_scan import NUMBER
from svmstruct_py.data_formats.errors import InputError, counted, quote
from svmstruct_py.data_formats.io.source import Source

Table = NDArray[np.float32]

LARGEST = float(np.finfo(np.float32).max)
HEADER = re.compile(rb"\s*([0-9]{1,18})[ \t]+([0-9]{1,9})\s*")
# Faulty numbers count too, so that they are refused and not taken into the word.
LIKE_A_NUMBER = re.compile(rb".*[0-9].*|[-+]?(nan|inf|infinity)", re.IGNORECASE)
FORM = "Each line is a word and its numbers, parted by spaces. Save binary vectors as text."


def read_word_vectors(source: Source) -> tuple[list[str], Table]:
    """Return distinct words and their vectors. Of a repeated word, the first line counts."""
    try:
        return _read(source)
    except InputError as error:
        error.hint = FORM if "NUL" in str(error.message) else error.hint
        raise


def _read(source: Source) -> tuple[list[str], Table]:
    words: dict[str, None] = {}
    tables, width, first, promised, n_lines = [], 0, 0, None, 0
    for chunk in source.chunks():
        numbers, rows = [], []
        for number, line in enumerate(chunk.text.split(b"\n"), chunk.first_line):
            if not (fields := line.split()):
                continue
            if not width:
                header = HEADER.fullmatch(line)
                width = int(header[2]) if header else _count_numbers(fields)
                if not width:
                    raise source.error(number, "the vectors have no numbers.", FORM)
                first = number
                if header:
                    promised = int(header[1])
                    continue
            # Some published files have words with spaces in them.
            if len(fields) <= width or (len(fields) > width + 1 and _is_number(fields[-width - 1])):
                found = counted(len(fields) - 1, "number")
                raise source.error(
                    number, f"the word has {found}, not {width} as on line {first}.", FORM
                )
            word = unicodedata.normalize("NFC", b" ".join(fields[:-width]).decode())
            n_lines += 1
            if word not in words:
                words[word] = None
                numbers.append(number)
                rows.append(fields[-width:])
        tables += [_table(source, numbers, rows)] if rows else []
    if not words:
        raise source.error(None, "the file has no vectors.", FORM)
    if promised not in (None, n_lines):
        message = f"the first line promises {promised:,} vectors, but there are {n_lines:,}."
        raise source.error(1, message, "Correct that line, or remove it.")
    return list(words), np.concatenate(tables)


def _count_numbers(fields: list[bytes]) -> int:
    """Count what follows the word, which may have spaces in it."""
    return len(list(dropwhile(lambda field: not LIKE_A_NUMBER.fullmatch(field), fields[1:])))


def _table(source: Source, numbers: list[int], rows: list[list[bytes]]) -> Table:
    try:
        table = np.array([list(map(float, row)) for row in rows])
        # Python reads 1_0 as ten.
        if np.abs(table).max() <= LARGEST and not any(b"_" in b"".join(row) for row in rows):
            return table.astype(np.float32)
    except ValueError:
        pass
    number, field = next(
        (number, field)
        for number, row in zip(numbers, rows, strict=True)
        for field in row
        if not (_is_number(field) and abs(float(field)) <= LARGEST)
    )
    raise source.error(number, f"{quote(field.decode())} is not a number up to 3.4e38.", FORM)


def _is_number(field: bytes) -> bool:
    return bool(NUMBER.fullmatch(field.decode()))
