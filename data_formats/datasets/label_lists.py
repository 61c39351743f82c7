"""The label field of LIBSVM's multilabel format: classes parted by commas, or nothing."""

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
    lists = []
    for code, field in enumerate(fields.names):
        names = [] if field in ("", EMPTY_SET) else [n.strip(" \t") for n in field.split(",")]
        for name in names:
            fault = class_fault(name, required=True)
            if name in ("", EMPTY_SET) or " " in name or "\t" in name:
                fault = fault if name.startswith(("@", "%")) else None
                fault = fault or (f"{quote(field)} is not a list of labels.", LIST_FORM)
            if fault:
                raise source.error(numbers[np.argmax(fields.codes == code)], *fault)
        lists.append(tuple(dict.fromkeys(names)))
    return Coded(fields.codes, lists)
