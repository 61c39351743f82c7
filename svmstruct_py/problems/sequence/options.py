"""The options of the sequence problem."""

from svmstruct_py.kernels.kernel import KERNEL_OPTIONS
from svmstruct_py.options import Option
from svmstruct_py.problems.base import MIN_COUNT, SUPPORT
from svmstruct_py.problems.sequence.layout import FORMATS

READING = ("learn", "evaluate")

OPTIONS = (
    Option(
        "loss",
        "hamming",
        "Wrong tokens, or 1 for any.",
        choices=("hamming", "zero-one"),
        methods=("svm",),
    ),
    Option("template", None, "CRF++ templates, in place of the built-in features.", path=True),
    MIN_COUNT,
    SUPPORT,
    Option(
        "transition_order",
        None,
        "How many earlier labels a label depends on (default 1).",
        kind=int,
        choices=(0, 1, 2, 3),
    ),
    Option("emission_order", 0, "1 also pairs each feature with two labels.", choices=(0, 1)),
    Option(
        "beam",
        0,
        "Keep this many states a token; 0 is exact.",
        minimum=0,
        commands=("learn", "classify"),
    ),
    Option(
        "ill_formed",
        False,
        "Let predicted chunk tags break their scheme.",
        commands=("learn", "classify"),
    ),
    Option("format", None, "The file's format, if misjudged.", choices=FORMATS, commands=READING),
    Option(
        "label_column",
        None,
        "The label's column, from 0, or a CoNLL-U name (default: the last, or UPOS).",
        commands=READING,
    ),
    Option(
        "input_columns",
        None,
        "The input columns, with commas, the word first (default: the others, or FORM).",
        commands=READING,
    ),
    Option("strict", False, "Count only well-formed chunks.", commands=("evaluate",)),
    *KERNEL_OPTIONS,
)
