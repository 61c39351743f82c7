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
BAGS = Case("bags", example("keyrings/train.dat", slice(1, 14)))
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
    BAGS,
    BAGS.varied(kernel="rbf"),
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
_PLOTS = example("allotments/train.csv", slice(8))
_ARFF = b"""% a comment
@relation 'days: -C 2'
@attribute wet {0,1}
@attribute windy {0,1}
@attribute 'the sky' {clear, 'a bit grey'}
@attribute rain real
@data
"""
TABLE_CASES = [
    Case("binary", b'sep=;\nPlots\nsize;"a\nb";y\n1,5;x;no\n;"y""";yes\n2 000;NA;no\n'),
    Case("regression", b"a\tb\ty\n1\tx\t2.5\n12%\ty\t-1\n3\tx\t0\n"),
    Case("multiclass", _PLOTS),
    Case("rank", b"qid,a,grade\nq,1,2\nq,0,1\nr,3,0\nr,4,1\n"),
    Case("multilabel", b'a,tags\n1,"x,y"\n2,\n3,x\n', {"method": "crf"}),
    Case("multilabel", _ARFF + b"1,0,clear,2\n0 1 'a bit grey' ? {2} % odd\n"),
    Case("multilabel", _ARFF + b"{0 1,3 2}\n{1 1,2 'a bit grey'}\n{}\n"),
    Case("multilabel", b"2 3 2\n0 0:1 2:1\n0,1 1:2\n"),
]
# Numbered words under a header and comments, CoNLL-U Plus, and CoNLL-2009.
_ROW_2009 = b"\t_\t_\t%b\t_\t_\t_\t0\t_\tX\t_\tY\tx.01"
DIALECT_CASES = [
    Case("sequence", b"id\tform\tner\n# a = 1\n1\tNew Inn\tB-X\n2\t \tO\n\n#\tb\tc\n1\t#\tO\n"),
    Case("sequence", b"# the first\nB-X a\nO #\n\nO  b\n"),
    Case("sequence", b'<doc a="b">\n<s>\nAdd\tV\n<g/>\n<\tP\n</s>\n<s n="2">\nStir\tV\n</s>\n'),
    Case(
        "sequence",
        b"# global.columns = FORM MISC\nOslo\tname=B-X|a=b\n#\tname=O\n",
        {"label_column": "MISC:name"},
    ),
    Case("sequence", b"1\ta%b\t_\n\n1\tb%b\t_\tA0\n" % (_ROW_2009 % b"N", _ROW_2009 % b"V")),
]
TAGGED_CASES = [
    Case("sequence", b"Add/VB salt/_ now/NN|VB\nsalt/NN\n", {"method": "crf"}),
    Case("sequence", b"# id = 1\nAdd/VB 1/2/CD #/SYM\n\n\tStir/VB ///SYM\n"),
    Case("sequence", b"Add_VB\nsalt_NN\n\nStir_VB\n", {"method": "crf"}),
    Case("sequence", b"text\ttags\nAdd salt\tVB NN\nStir it well\tVB PRP RB\n"),
]
JSON_CASES = [
    Case("sequence", b'{"tokens": ["a", "b", "c"], "tags": [null, ["O", "B-X"], "O"]}\n'),
    Case("sequence", b'{"tokens": ["a", "b"], "pos": [1, 2], "tags": ["O", "B-X"]}\n' * 2),
    Case("sequence", b'{"text": "Add sea salt.", "label": [[4, 12, "X"], [5, 7, "Y"]]}\n'),
    Case(
        "sequence",
        b'{"text": "\\u6771\\u4eac e\\u0301", "spans": [{"start": 0, "end": 2, "label": "X"}]}\n',
        {"method": "crf"},
    ),
    Case("sequence", b'{"text": "\\ud83d\\ude00\\r\\nAda left", "label": [[3, 6, "X"]]}\n'),
]
CRFSUITE = Case("sequence", b"X\tw=a\t__BOS__\nY\tw=\\:\tn:0.5\tw=b\n\nY\tw=b\tn:-2\n")
TREE_CASES = [
    TREES.varied(method="generative", retag=True, parent_annotation=True),
    TREES.varied(features="rules", method="perceptron"),
    TREES.varied(method="crf", template=str(EXAMPLES / "sentences/spans.template")),
    TREES.varied(kernel="rbf", low_rank=2, template=str(EXAMPLES / "sentences/spans.template")),
]
TREEBANK = Case("dependency", example("errands/test.conllu", slice(11)), {"hash_bits": 8})
TREEBANK_CASES = [TREEBANK, TREEBANK.varied(trees="crossing"), TREEBANK.varied(method="crf")]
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
_NODES = b"".join(b"%d qid:%d %d:1 3:.%d\n" % (k % 3 > 0, k // 4, k % 2 + 1, k) for k in range(8))
EDGES = b"qid:0 1 2 1:1\nqid:0 2 3 2:.5 # a note\n\nqid:0 3 1\nqid:0 2 1 1:1\n4 4 qid:1 1:1\n"
GRAPH_CASES = [
    Case(
        "graph", b"1 1:1\n2 2:1\n1 1:2\n", {"grid": "1x3", "method": "crf", "class_weights": "1:2"}
    ),
    Case("graph", _NODES, {"grid": "2x2", "inference": "cut"}),
    Case("graph", b"2" + _NODES[1:], {"grid": "2x2", "direction": "directed"}),
]
_QUESTIONS = example("questions/train.dat", slice(3)) + (
    b"+1 cost:2 why |BT| |BT| (S so (A a b)(c)) |ET| 2:1 |BV| |BV| 1:.5 |EV| note\n-1 3:1 # flat\n"
)
_MATRIX = b"1 0:2 1:0.5 2:1 3:0\n-1 0:1 1:2 2:0.5 3:0.1\n1 0:3 1:0.1 3:1\n"
ITEM_CASES = [
    Case("binary", _QUESTIONS),
    Case("multiclass", _QUESTIONS, {"kernel": "tree", "fragments": "subtrees", "low_rank": 3}),
    Case("rank", _QUESTIONS.replace(b" cost:2", b"")),
    Case("multiclass", _MATRIX, {"kernel": "precomputed"}),
]
ALL_CASES = [*VECTOR_CASES, *COLUMN_CASES, *TABLE_CASES, *TREE_CASES, *FASTA_CASES, *CLUSTER_CASES]
ALL_CASES += [DIALECT_CASES[2], TAGGED_CASES[0], JSON_CASES[1], CRFSUITE]
ALL_CASES += TREEBANK_CASES[::2] + GRAPH_CASES + ITEM_CASES[::3]
