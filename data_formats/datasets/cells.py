"""What a cell of a table means: nothing, or a number as people and spreadsheets write it."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from math import inf, nan

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.datasets.svmlight import class_key
from svmstruct_py.data_formats.datasets.svmlight_scan import NUMBER
from svmstruct_py.data_formats.records import Coded

# Stands for an empty cell among categories and labels.
MISSING = "?"
EMPTY = frozenset(["", MISSING, "na", "n/a", "nan", "null", "#n/a", "<na>", "\\n"])
# Among words, these may be categories.
NO_NUMBER = EMPTY | {"-", "--", "–", "—", ".", "..", "*", "_", "n.a.", "none", "unknown", "missing"}
NO_NUMBER |= {"#div/0!", "#value!", "#num!", "#ref!", "#null!"}
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:(?:[, '’]\d{3})+|(?:,\d\d)+,\d{3})(?:\.\d*)?")
CURRENCY = re.compile(r"^([-+]?)[$€£¥₹]\s?|\s?[$€£¥₹]$")
SWAPPED = str.maketrans(",.", ".,")


def is_empty(text: object) -> bool:
    return isinstance(text, str) and text.strip().lower() in EMPTY


def category(value: object) -> str:
    return MISSING if is_empty(value) else unicodedata.normalize("NFC", str(value))


def loosely(text: str) -> str:
    """Return what is left of a category once another program has saved True as TRUE or 1."""
    folded = category(text).casefold()
    return class_key({"false": "0", "true": "1"}.get(folded, folded))


def name_key(name: str) -> str:
    """Return a column's name in lower-case words: PassengerId is `passenger id`."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFC", name))
    return " ".join(re.findall(r"[^\W_]+", parted.casefold())) or name


def number(text: str, decimal: str = ".") -> float:
    """Return NaN for an empty cell, and infinity for one that holds no number."""
    if (text := text.strip()).lower() in NO_NUMBER:
        return nan
    text = text.translate(SWAPPED) if decimal == "," else text
    if NUMBER.fullmatch(text):
        return float(text)
    text = re.sub(r"^\((.+)\)$", r"-\1", unicodedata.normalize("NFKC", text).replace("−", "-"))
    text, is_share = CURRENCY.sub(r"\1", text.removesuffix("%").strip()), text.endswith("%")
    text = re.sub(r"[^-+.\d]", "", text) if GROUPED.fullmatch(text) else text
    return float(text) / (100 if is_share else 1) if NUMBER.fullmatch(text) else inf


def is_number(text: str) -> bool:
    return abs(number(text)) < inf or abs(number(text, ",")) < inf


def numbers(packed: str, decimal: str) -> Floats:
    """Read a column's cells, parted by NUL, with the decimal mark that fits more of them."""
    other = "," if decimal == "." else "."
    if "_" not in packed and other not in packed:
        with suppress(ValueError):
            return np.array(packed.replace(decimal, ".").split("\0"), np.float64)
    cells = Coded.of(packed.split("\0"))
    values = np.array([number(text, decimal) for text in cells.names])
    if other in packed and np.isinf(values).any():
        second = np.array([number(text, other) for text in cells.names])
        values = min(values, second, key=lambda each: int(np.isinf(each).sum()))
    return np.asarray(values[cells.codes])


def decimal_mark(cells: Sequence[str], delimiter: str, marks: str) -> str:
    """Judge by the cells that only one mark fits, and with none by the expected `marks`."""
    marked = [text for text in cells if "," in text or "." in text]
    votes = sum((abs(number(text, ",")) < inf) - (abs(number(text)) < inf) for text in marked)
    if votes:
        return "," if votes > 0 else "."
    if any("," in text and is_number(text) for text in marked):
        return "," if marks or delimiter == ";" else "."
    return "," if "." in marks and delimiter == ";" else "."
