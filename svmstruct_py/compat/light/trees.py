"""What svm_learn does otherwise under -t 5, as SVM-light-TK."""

from dataclasses import replace

import numpy as np

from svmstruct_py.compat.kernel_flags import tree_kernel
from svmstruct_py.compat.light.estimates import distances
from svmstruct_py.compat.program import Call
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.datasets import forests, svmlight
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.features.kernels.items import embed_items
from svmstruct_py.features.kernels.spaces import Embedding
from svmstruct_py.features.kernels.trees import TreePoints
from svmstruct_py.problems.vector.inequalities import Inequalities


def read_training(call: Call, source: Source) -> tuple[svmlight.Lines, Floats, TreePoints]:
    """The original skips all between the label and the trees, and so any cost."""
    lines = forests.read_all(source)
    labels = svmlight.read_grades(source, lines, required=True)
    points = tree_kernel(call).points(lines.vectors)
    if call["-C"] in "T*" and not len(points.found.keys):
        raise InputError("no line has a tree.", source.name, hint=forests.LINE_FORM)
    return replace(lines, costs=np.ones(len(lines))), labels, points


def embed(
    points: TreePoints, stated: Inequalities, reorders: bool, pool: Pool
) -> tuple[Embedding, Floats]:
    """Return the points as the oracle's rows, and the inequalities' lengths."""
    radii = distances(points, stated, np.zeros(points.n_rows))
    if reorders and stated.first is not None:
        points = points.take(stated.first)
    return embed_items(points.kernel, points, pool), radii
