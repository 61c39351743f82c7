"""Files of dual variables, one a line."""

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.datasets.svmlight_scan import NUMBER
from svmstruct_py.data_formats.errors import counted, quote
from svmstruct_py.data_formats.io.output import write_file
from svmstruct_py.data_formats.io.source import Source


def write_alphas(path: str, values: Floats) -> None:
    write_file(path, [b"%.18g\n" * len(values) % tuple((values + 0.0).tolist())])


def read_alphas(source: Source, count: int) -> Floats:
    """Read one number for each of `count` examples, without its sign."""
    values = []
    for number, line in source.lines():
        for text in line.split():
            if not NUMBER.fullmatch(text) or abs(float(text)) > 1e300:
                raise source.error(number, f"{quote(text)} is not an alpha.")
            values.append(abs(float(text)))
    if len(values) != count:
        found = counted(len(values), "alpha")
        raise source.error(None, f"the file has {found}, for {counted(count, 'example')}.")
    return np.array(values)
