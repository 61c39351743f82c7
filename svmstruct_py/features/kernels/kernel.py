"""A kernel's settings, and the options that give them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from svmstruct_py.core.automatic import AUTO
from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.options import Option
from svmstruct_py.core.statistics import Fitting, Mean, View, variance_of
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.data_formats.errors import Message, option
from svmstruct_py.data_formats.models import stored

# These compare whole inputs, and not features. The last stands in the settings for a callable.
ITEM_KERNELS = TREE, PRECOMPUTED, FUNCTION = "tree", "precomputed", "function"
SOLVING = ("low_rank", "basis", "cache_size")
PARAMETERS = {
    "linear": (),
    "polynomial": ("gamma", "coef0", "degree", *SOLVING),
    "rbf": ("gamma", *SOLVING),
    "sigmoid": ("gamma", "coef0", *SOLVING),
    TREE: ("decay", "fragments", "gamma", "coef0", "degree", *SOLVING),
    PRECOMPUTED: SOLVING,
    FUNCTION: SOLVING,
}
DECAY, FRAGMENTS = 0.4, ("subset-trees", "subtrees")
CACHE_MEGABYTES = 1000
KERNEL_OPTIONS = (
    Option("kernel", "linear", "Compares two inputs.", choices=tuple(PARAMETERS)[:-1]),
    Option("gamma", None, "The kernel's factor (default: scaled to the data).", kind=float),
    Option("coef0", None, "Added by polynomial (default 1) and sigmoid (0).", kind=float),
    Option("degree", None, "Of the polynomial (default 3).", kind=int, minimum=1),
    Option("decay", None, f"Of a tree fragment, for each node (default {DECAY}).", kind=float),
    Option("fragments", None, "What trees share (default subset-trees).", choices=FRAGMENTS),
    Option("low_rank", None, "Approximate the kernel from this many rows.", kind=int, minimum=1),
    Option(
        "basis",
        None,
        "Picks those rows (default random).",
        choices=("random", "spaced", "cholesky"),
    ),
    Option(
        "cache_size",
        None,
        f"Megabytes of kernel values to keep (default {CACHE_MEGABYTES}).",
        kind=float,
        minimum=0,
    ),
)
HIGHEST_DEGREE = 100


def check_kernel_options(settings: Mapping[str, Any], takes_items: bool = False) -> None:
    if (name := settings["kernel"]) in ITEM_KERNELS:
        if not takes_items:
            text = "{kernel:{}} is for binary, multiclass, multilabel, rank and regression."
            raise UsageError(Message(text, name))
        if settings["scale"] not in ("none", AUTO) or settings["min_count"] != 1:
            raise UsageError(Message("this kernel has no features for {scale} or {min_count}."))
    for each in KERNEL_OPTIONS[1:]:
        if settings[each.name] is not None and each.name not in PARAMETERS[name]:
            users = " or ".join(x for x in KERNEL_OPTIONS[0].choices if each.name in PARAMETERS[x])
            raise UsageError(Message("{} needs {kernel:{}}.", option(each.name), users))
    if settings["basis"] and not settings["low_rank"]:
        raise UsageError(Message("{basis} needs {low_rank}."))
    if settings["gamma"] is not None and settings["gamma"] <= 0:
        raise UsageError(Message("{gamma} must be above 0."))
    if settings["decay"] is not None and not 0 < settings["decay"] <= 1:
        raise UsageError(Message("{decay} must be above 0, and at most 1."))
    if (settings["degree"] or 1) > HIGHEST_DEGREE:
        raise UsageError(Message("{degree} must be at most {}.", HIGHEST_DEGREE))


@dataclass(frozen=True)
class Kernel:
    name: str
    gamma: float
    coef0: float
    degree: int

    @classmethod
    def fitted(cls, settings: Mapping[str, Any], rows: View[FeatureRows]) -> Fitting["Kernel"]:
        """Fill in the defaults. γ makes the kernel's argument about 1 in size.

        The sigmoid's is a tenth of that, where it is still close to an inner product.
        """
        name, gamma, coef0 = settings["kernel"], settings["gamma"], settings["coef0"]
        if gamma is None:
            if name == "rbf":
                size = yield from variance_of(rows)
            else:
                size = (yield lambda data: Mean.of(rows(data).squared_norms())).value
            argument = 0.1 if name == "sigmoid" else 1.0
            gamma = float(f"{argument / max(size or 1.0, 1e-300):.3g}")
        if coef0 is None:
            coef0 = float(name == "polynomial")
        return cls(name, gamma, coef0, settings["degree"] or 3)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Kernel":
        gamma, coef0 = stored.real(state["gamma"]), stored.real(state["coef0"])
        return cls(state["name"], gamma, coef0, stored.whole(state["degree"], 1, HIGHEST_DEGREE))

    def get_state(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        shown = [key for key in PARAMETERS[self.name] if hasattr(self, key)]
        return ", ".join([self.name, *(f"{key} {getattr(self, key):.10g}" for key in shown)])
