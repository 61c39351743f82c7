"""A model's labels, and how the spellings in a file map onto them."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.cython_ext.base.arrays import Codes
from svmstruct_py.data_formats.datasets.svmlight import UNKNOWN, class_key
from svmstruct_py.data_formats.errors import quote, quote_some
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Coded

log = logging.getLogger(__name__)

Label = str | int


class Labels:
    """Distinct labels as first written: in numeric order if all are numbers, else by code point.

    With `numeric`, all spellings of a number are one label, as in SVM-light files.
    """

    def __init__(self, names: Iterable[Label], numeric: bool) -> None:
        self.numeric = numeric
        by_key: dict[str, Label] = {}
        for name in names:
            by_key.setdefault(self.key(name), name)
        all_numbers = all(re.fullmatch(r"-?[0-9]{1,100}", key) for key in by_key)
        keys = sorted(by_key, key=lambda key: (int(key) if all_numbers else 0, key))
        self.names = [by_key[key] for key in keys]
        self._numbers = {key: number for number, key in enumerate(keys)}

    @classmethod
    def from_state(cls, names: Any, numeric: bool) -> "Labels":
        """The weights are in the order of the names, so these must come back as they are."""
        stored.writable([name for name in stored.of_type(names, list) if not isinstance(name, int)])
        labels = cls(names, numeric)
        if not names or labels.names != names:
            raise ValueError("its labels are missing, repeated or out of order")
        return labels

    def __len__(self) -> int:
        return len(self.names)

    def key(self, name: Label) -> str:
        text = unicodedata.normalize("NFC", str(name))
        return class_key(text) if self.numeric else text

    def encode(self, labels: Coded) -> Codes:
        """Return each label's number, or -1 for one that is not in the set."""
        numbers = [self._numbers.get(self.key(name), -1) for name in labels.names]
        return np.array(numbers, np.int32)[labels.codes]

    def encode_known(self, names: Iterable[Any]) -> Codes:
        labels = labels_in_memory(names)
        if unseen := self.unseen(labels.names):
            raise InputError(f"the label {quote(unseen[0])} did not occur in training.")
        return self.encode(labels)

    def decode(self, codes: Codes) -> Coded:
        return Coded(codes, self.names)

    def unseen(self, names: Iterable[Label]) -> list[str]:
        return sorted({str(name) for name in names if self.key(name) not in self._numbers})

    def warn_if_alone(self) -> None:
        if len(self) == 1:
            label = quote(str(self.names[0]))
            log.warning("there is only one class, %s, so it will always be predicted.", label)

    def warn_of_unseen(self, names: set[str], path: str) -> None:
        """Warn once of a file's labels that cannot be predicted. One label alone is a dummy."""
        if len(names) > 1 and (
            unseen := self.unseen(n for n in names if n.lower() not in ("", *UNKNOWN))
        ):
            shown = quote_some(unseen)
            log.warning("%s: labels unseen in training will count as wrong: %s.", path, shown)


def labels_in_memory(names: Iterable[Any]) -> Coded:
    names = list(names)
    labels = Coded.of(names if set(map(type, names)) == {str} else map(_plain, names))
    for name in labels.names:
        if isinstance(name, str) and not name.isascii() and re.search("[\ud800-\udfff]", name):
            raise InputError(f"the label {name!r} cannot be written as UTF-8.")
    return labels


def _plain(name: Any) -> Label:
    value = name.item() if isinstance(name, np.generic) else name
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if not isinstance(value, str | int):
        raise InputError(f"a label must be a string or a whole number, not {name!r}.")
    return value


def align(gold: Coded, predicted: Coded, numeric: bool) -> tuple[Sequence[str], Codes, Codes]:
    """Number the labels of two files alike."""
    labels = Labels([*gold.names, *predicted.names], numeric)
    return [str(name) for name in labels.names], labels.encode(gold), labels.encode(predicted)
