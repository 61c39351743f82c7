"""The flags that choose a kernel."""

from typing import Any

from svmstruct_py.compat.program import Call, Flag, real, whole
from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.data_formats.models.text_model import TextModel
from svmstruct_py.features.kernels.kernel import PARAMETERS
from svmstruct_py.problems.text_models.importing import kernel_of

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
# The linear kernel, for the solvers that only a kernel gives a coefficient for each line.
DOT_PRODUCT = {"kernel": "polynomial", "gamma": 1.0, "coef0": 0.0, "degree": 1}


def kernel_settings(call: Call) -> dict[str, Any]:
    try:
        kernel = kernel_of(_header(call))
    except InputError as error:
        raise UsageError(f"-t {call['-t']}: {error}") from None
    if kernel is None:
        return {}
    if kernel.gamma <= 0:
        raise UsageError(f"{'-g' if kernel.name == 'rbf' else '-s'} must be above 0.")
    names = [name for name in PARAMETERS[kernel.name] if hasattr(kernel, name)]
    return {"kernel": kernel.name} | {name: getattr(kernel, name) for name in names}


def with_kernel_flags(text: TextModel, call: Call) -> TextModel:
    """A header repeats the flags, even those that its kernel does not use."""
    custom = call["-u"].partition("#")[0].partition("\n")[0] or "empty"
    return text._replace(header={**text.header, **_header(call)}, custom=custom)


def _header(call: Call) -> dict[str, float]:
    return {"kernel": call["-t"]} | {key: call[f"-{key}"] for key in "dgsr"}
