"""The flags that choose a kernel."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from svmstruct_py.compat.program import Call, Flag, real, whole
from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.data_formats.models.text_model import LETTERS, TREE_TYPE, TextModel
from svmstruct_py.features.kernels.kernel import PARAMETERS, Kernel
from svmstruct_py.problems.text_models.importing import kernel_of, tree_kernel_of

if TYPE_CHECKING:
    from svmstruct_py.features.kernels.trees import TreeKernel

T = TypeVar("T")


def letter(text: str) -> str:
    return text[:1]


KERNEL_FLAGS = {
    "-t": Flag(
        whole, 0, "kernel: 0 a*x, 1 (s a*x + r)^d, 2 exp(-g |a-x|^2), 3 tanh(s a*x + r)", range(5)
    ),
    "-d": Flag(whole, 3, "kernel parameter d", low=-1e18, high=1e18),
    "-g": Flag(real, 1, "kernel parameter g"),
    "-s": Flag(real, 1, "kernel parameter s"),
    "-r": Flag(real, 1, "kernel parameter r"),
    "-u": Flag(str, "empty", "a text that is copied into the model"),
}
TREE_FLAGS = {
    "-t": Flag(whole, 0, KERNEL_FLAGS["-t"].help + ", 5 trees", range(TREE_TYPE + 1)),
    "-L": Flag(real, 0.4, "under -t 5: the decay", low=0, high=1e100),
    "-D": Flag(real, 1, "1 for subset trees, 0 for subtrees", low=0, high=1e100),
    "-C": Flag(letter, "T", "T trees, V vectors, + their sum, * their product", LETTERS["C"]),
    "-T": Flag(real, 1, "the weight of the trees in the sum", low=0, high=1e100),
    "-S": Flag(whole, 1, "the vectors' kernel, as -t", range(4)),
    "-N": Flag(whole, 3, "normalise 0 nothing, 1 trees, 2 vectors, 3 both", range(4)),
    "-W": Flag(letter, "S", "pair trees S by position, or A all with all", LETTERS["W"]),
    "-V": Flag(letter, "S", "likewise for vectors", LETTERS["V"]),
    "-F": Flag(whole, 1, "a number that is copied into the model", low=-1e18, high=1e18),
}
# The linear kernel, for the solvers that only a kernel gives a coefficient for each line.
DOT_PRODUCT = {"kernel": "polynomial", "gamma": 1.0, "coef0": 0.0, "degree": 1}


def kernel_settings(call: Call) -> dict[str, Any]:
    if (kernel := _of_flags(kernel_of, call)) is None:
        return {}
    _check_factor(kernel)
    names = [name for name in PARAMETERS[kernel.name] if hasattr(kernel, name)]
    return {"kernel": kernel.name} | {name: getattr(kernel, name) for name in names}


def tree_kernel(call: Call) -> "TreeKernel":
    _check_factor((kernel := _of_flags(tree_kernel_of, call)).on_vectors)
    return kernel


def _of_flags(translate: Callable[[dict[str, Any]], T], call: Call) -> T:
    try:
        return translate(_header(call))
    except InputError as error:
        raise UsageError(f"-t {call['-t']}: {error}") from None


def _check_factor(kernel: Kernel) -> None:
    if kernel.gamma <= 0:
        raise UsageError(f"{'-g' if kernel.name == 'rbf' else '-s'} must be above 0.")


def with_kernel_flags(text: TextModel, call: Call) -> TextModel:
    """A header repeats the flags, even those that its kernel does not use."""
    custom = call["-u"].partition("#")[0].partition("\n")[0] or "empty"
    return text._replace(header={**text.header, **_header(call)}, custom=custom)


def _header(call: Call) -> dict[str, Any]:
    keys = "dgsrLTCFSDNVW" if call["-t"] == TREE_TYPE else "dgsr"
    return {"kernel": call["-t"]} | {key: call[f"-{key}"] for key in keys}
