"""Between SVM-light-TK's header and the tree kernel."""

from collections.abc import Mapping
from typing import Any

from svmstruct_py.core.errors import InputError
from svmstruct_py.data_formats.models.text_model import TREE_TYPE
from svmstruct_py.features.kernels.kernel import Kernel
from svmstruct_py.features.kernels.trees import COMBINATIONS, TreeKernel

DOT_PRODUCT = Kernel("polynomial", 1.0, 0.0, 1)


def tree_kernel(header: Mapping[str, Any], on_vectors: Kernel | None) -> TreeKernel:
    """`on_vectors` is the kernel of the type -S, or None for the linear one."""
    if min(header[key] for key in "LTD") < 0:
        raise InputError("the tree kernel's -L, -T and -D cannot be below 0.")
    own = on_vectors or DOT_PRODUCT
    return TreeKernel(
        decay=float(header["L"]),
        sigma=float(header["D"]),
        combination=COMBINATIONS[header["C"]],
        tree_weight=float(header["T"]),
        normalises_trees=header["N"] in (1, 3),
        pairs_all_trees=header["W"] == "A",
        vector_kernel=own.name,
        gamma=float(own.gamma),
        coef0=float(own.coef0),
        degree=own.degree,
        normalises_vectors=header["N"] in (2, 3),
        pairs_all_vectors=header["V"] == "A",
    )


def tree_fields(kernel: TreeKernel, of_vectors: Mapping[str, Any]) -> dict[str, Any]:
    """`of_vectors` is the header for the vectors' kernel alone."""
    return {
        **of_vectors,
        "kernel": TREE_TYPE,
        "L": kernel.decay,
        "T": kernel.tree_weight,
        "C": next(key for key, name in COMBINATIONS.items() if name == kernel.combination),
        "F": 1,
        "S": of_vectors["kernel"],
        "D": kernel.sigma,
        "N": kernel.normalises_trees + 2 * kernel.normalises_vectors,
        "V": "SA"[kernel.pairs_all_vectors],
        "W": "SA"[kernel.pairs_all_trees],
    }
