"""The label field of LIBSVM's multilabel format: classes parted by commas, or nothing."""

from collections.abc import Iterable
from itertools import filterfalse

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.data_formats.datasets.svmlight import class_fault
from svmstruct_py.data_formats.errors import quote
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded

EMPTY_SET = "-"
LIST_FORM = "Part the labels with commas: 3,7 id:value id:value ..."


def read_label_lists(source: Source, fields: Coded, numbers: Indices) -> Coded:
    """Return each line's labels as a tuple. `numbers` holds the lines."""
    lists, sound = [], set[str]()
    for code, field in enumerate(fields.names):
        names = [] if field in ("", EMPTY_SET) else field.split(",")
        if " " in field or "\t" in field:
            names = [name.strip(" \t") for name in names]
        for name in filterfalse(sound.__contains__, names):
            fault = class_fault(name, required=True)
            if name in ("", EMPTY_SET) or " " in name or "\t" in name:
                fault = fault if name.startswith(("@", "%")) else None
                fault = fault or (f"{quote(field)} is not a list of labels.", LIST_FORM)
            if fault:
                raise source.error(numbers[np.argmax(fields.codes == code)], *fault)
            sound.add(name)
        lists.append(tuple(dict.fromkeys(names)))
    return Coded(fields.codes, lists)


def format_set(labels: Iterable[object]) -> str:
    return ",".join(map(str, labels)) or EMPTY_SET
