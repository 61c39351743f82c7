"""Small data sets cut from examples/, and a model of each problem and method learned on them."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import svmstruct_py
from svmstruct_py import Model, Source
from svmstruct_py.core.model import classify_file
from svmstruct_py.core.pool import Pool

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="svmstruct-fuzz-")


def write(name: str, content: bytes) -> str:
    """Write a scratch file, and return its path."""
    path = Path(_folder().name, name)
    # Some file systems flush a file that is overwritten.
    path.unlink(missing_ok=True)
    path.write_bytes(content)
    return str(path)


def example(name: str, lines: slice = slice(None)) -> bytes:
    return b"".join((EXAMPLES / name).read_bytes().splitlines(keepends=True)[lines])


def classify(model: Model, source: Source, decode: str = "best", marginals: bool = False) -> bytes:
    return b"".join(classify_file(model, source, Pool(1), decode, marginals))


@dataclass(frozen=True)
class Case:
    problem: str
    text: bytes
    options: Mapping[str, Any] = field(default_factory=dict)

    def varied(self, **options: Any) -> "Case":
        return Case(self.problem, self.text, {**self.options, **options})

    def source(self) -> Source:
        return Source(self.path)

    def learn(self, source: Source, **options: Any) -> Model:
        """Stop early: it is the reading and the setting up that are under test."""
        options = {**self.options, **options}
        if options.get("method") != "generative":
            options.setdefault("max_iterations", 1)
        return svmstruct_py.learn(source, self.problem, threads=1, **options)

    @cached_property
    def path(self) -> str:
        return write(f"case-{id(self)}", self.text)

    @cached_property
    def model(self) -> Model:
        return self.learn(self.source())


def _conllu(conll: bytes) -> bytes:
    lines = [b"# text = a recipe", b"1-2\tboth" + b"\t_" * 8]
    for number, line in enumerate(conll.splitlines(), 1):
        word, _, tag = line.partition(b" ")
        lines.append(line and b"%d\t%s\t_\t%s" % (number, word, tag) + b"\t_" * 6)
    return b"\n".join(lines) + b"\n"


def _sized(text: bytes) -> bytes:
    """Drop the values' signs, for the methods that take them as counts."""
    return text.replace(b":-", b":")


TEMPLATE = b"Uw:%x[0,0]\nUp:%suffix2[-1,0]/%shape[1,0]\nBe:%lower[0,0]\nB\n"
_PUMPS = example("pumps/train.dat", slice(5)) + b"+1 cost:2 1:2.5 3:1e-1 9:1 # a failure\n"
_WORDS = example("recipes/train.conll", slice(14))
_QUERIES = example("search/train.dat", slice(1, 4)) + example("search/train.dat", slice(-3, None))

BINARY = Case("binary", _PUMPS)
MULTICLASS = Case("multiclass", example("shapes/train.dat", slice(1, None, 11)))
MULTILABEL = Case("multilabel", example("weather/train.dat", slice(1, 7)) + b"ice,fog 2:1\n")
RANK = Case("rank", _QUERIES)
REGRESSION = Case("regression", _QUERIES)
SVMHMM = Case("sequence", _QUERIES)
CONLL = Case("sequence", _WORDS)
CONLLU = Case("sequence", _conllu(_WORDS))
COLUMNS = Case("multiclass", example("returns/train.txt", slice(6)))
TREES = Case("parse", example("sentences/train.mrg", slice(1, 3)))
FASTA = Case("align", example("peptides/train.fasta", slice(4)))
STORY = Case("cluster", example("stories/train.conll", slice(16)) + b"#end document\n")
PAIRS = Case("cluster", example("contacts/train.pairs", slice(1, 12)))

VECTOR_CASES = [
    BINARY,
    BINARY.varied(method="crf"),
    BINARY.varied(loss="f1"),
    BINARY.varied(kernel="rbf", bias="free"),
    Case("binary", _sized(_PUMPS), {"method": "generative"}),
    MULTICLASS,
    MULTICLASS.varied(method="perceptron", kernel="polynomial"),
    MULTICLASS.varied(method="crf", kernel="rbf", low_rank=2),
    Case("multiclass", _QUERIES, {"method": "generative", "loss": "squared"}),
    MULTILABEL.varied(method="crf"),
    MULTILABEL.varied(method="crf", pairs="tree"),
    MULTILABEL.varied(loss="macro-f1"),
    MULTILABEL.varied(method="perceptron", kernel="sigmoid"),
    Case("multilabel", _sized(MULTILABEL.text), {"method": "generative"}),
    RANK,
    RANK.varied(method="perceptron"),
    REGRESSION,
    SVMHMM.varied(transition_order=2, emission_order=1),
    SVMHMM.varied(kernel="rbf", beam=2),
    SVMHMM.varied(method="generative"),
]
COLUMN_CASES = [
    CONLL,
    CONLL.varied(method="perceptron", transition_order=0),
    CONLL.varied(method="generative", transition_order=2),
    CONLLU.varied(method="crf"),
    COLUMNS.varied(method="generative"),
    Case("binary", b"red round yes\nred long no\ngreen round yes\n"),
    Case("sequence", COLUMNS.text, {"label_column": "1", "input_columns": "2,0"}),
]
TREE_CASES = [
    TREES.varied(method="generative", retag=True, parent_annotation=True),
    TREES.varied(features="rules", method="perceptron"),
    TREES.varied(method="crf", template=str(EXAMPLES / "sentences/spans.template")),
    TREES.varied(kernel="rbf", low_rank=2, template=str(EXAMPLES / "sentences/spans.template")),
]
FASTA_CASES = [
    FASTA,
    FASTA.varied(mode="local", context=2, method="perceptron"),
    Case("align", b">a\nAC-GT\n>b\nACCG.\n", {"rescaling": "slack", "all_columns": True}),
]
CLUSTER_CASES = [
    STORY,
    STORY.varied(search="greedy", loss="muc"),
    PAIRS,
    PAIRS.varied(search="greedy", method="perceptron"),
    PAIRS.varied(search="tree"),
]
ALL_CASES = [*VECTOR_CASES, *COLUMN_CASES, *TREE_CASES, *FASTA_CASES, *CLUSTER_CASES]
