"""What is done with each input. Its first bytes choose the case and the use; the rest is a file.

A target may raise `svmstruct_py.Error`. Anything else that it raises, or a RuntimeWarning, is
a finding.
"""

import bz2
import gzip
import io
import lzma
import random
import struct
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from unittest.mock import patch

from fuzz import cases, container
from fuzz.cases import Case, classify, example, write
from svmstruct_py import Error, Model, Source, compat, load, registry
from svmstruct_py.cli import converting
from svmstruct_py.core import limits
from svmstruct_py.core.model import classify_file
from svmstruct_py.core.pool import Pool
from svmstruct_py.data_formats.datasets.sniff import sniff
from svmstruct_py.data_formats.io import streams
from svmstruct_py.data_formats.models.alphas import read_alphas
from svmstruct_py.data_formats.models.checkpoint_file import CHECKPOINT
from svmstruct_py.data_formats.models.text_model import write_text_model
from svmstruct_py.problems.text_models import exporting

T = TypeVar("T")

# What the package is told that it may use. An allocation far beyond it was never estimated.
MEMORY = 16 << 20
N_CHOICES = 3
# Small blocks cut a short file as a pipe or a long file is cut.
BLOCKS = (streams.BLOCK_BYTES, 64, 7)
ENCODINGS = (None, None, None, None, "latin-1", "utf-8", "utf-16-le", "shift_jis")
PACKERS: list[Callable[[bytes], bytes]] = [
    partial(gzip.compress, mtime=0),
    partial(bz2.compress, compresslevel=1),
    partial(lzma.compress, preset=0),
    lambda text: text.decode().replace("\n", "\r\n").encode("utf-16"),
    lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r").replace(b"il", b"\xc3\xafl"),
]
PROGRAMS = {
    "binary": ("svm_classify", "svm_perf_classify"),
    "rank": ("svm_rank_classify",),
    "regression": ("svm_classify",),
    "multiclass": ("svm_multiclass_classify",),
    "sequence": ("svm_hmm_classify",),
}


@dataclass(frozen=True)
class Input:
    """`case` and `use` are the target's to interpret. `reading` picks blocks and an encoding."""

    content: bytes
    case: int = 0
    use: int = 0
    reading: int = 0

    @classmethod
    def of(cls, data: bytes) -> "Input":
        return cls(data[N_CHOICES:], *data[:N_CHOICES])

    def __bytes__(self) -> bytes:
        return bytes([self.case, self.use, self.reading]) + self.content

    def source(self) -> Source:
        return Source(write("input", self.content), pick(ENCODINGS, self.reading // len(BLOCKS)))


@dataclass(frozen=True)
class Target:
    """`mutate` changes an input's content with knowledge of its structure, or gives None."""

    use: Callable[[Input], object]
    seeds: Callable[[], Iterator[Input]]
    longest: int = 1024
    mutate: Callable[[bytes, random.Random], bytes | None] | None = None
    structured_share: float = 0.0

    def run(self, data: bytes) -> None:
        given = Input.of(data)
        with (
            patch.object(streams, "BLOCK_BYTES", pick(BLOCKS, given.reading)),
            patch.object(limits, "available_memory", lambda: MEMORY),
            warnings.catch_warnings(),
        ):
            warnings.simplefilter("error", RuntimeWarning)
            self.use(given)


def pick(choices: Sequence[T], number: int) -> T:
    return choices[number % len(choices)]


def _evaluate(model: Model, gold: Source, predictions: bytes) -> None:
    model.batch.evaluate_sources(gold, Source(write("predictions", predictions))).text()


def _predict(model: Model, source: Callable[[], Source], use: int) -> bytes:
    if not model.has_probabilities:
        return classify(model, source())
    marginals = bool(use & 2) and sniff(source()) != "tagged"  # a word/TAG has no place for them
    return classify(model, source(), pick(("best", "least-loss"), use), marginals)


def reader(own: Sequence[Case], *other_forms: bytes) -> Target:
    """Infer a file's problem, learn from it, classify it, or score its predictions."""

    def use(given: Input) -> None:
        case, action = pick(own, given.case), given.use % 4
        if action == 0:
            registry.choose_problem(given.source(), None, {})
        elif action == 1:
            case.learn(given.source())
        else:
            predictions = _predict(case.model, given.source, given.use // 4)
            if action == 3:
                _evaluate(case.model, given.source(), predictions)

    def seeds() -> Iterator[Input]:
        for number, case in enumerate(own):
            yield from (Input(case.text, number, use, use % 2) for use in range(bool(number), 4))
        for pack in PACKERS:
            yield Input(pack(own[0].text), 0, 2)
        yield from (Input(text, 0, 2) for text in other_forms)

    return Target(use, seeds)


def _exercise(path: str, problem: str | None, case: Case, use: int) -> None:
    """Do one of the things that a command or a caller does with a model file."""
    if (action := use % 4) == 3:
        converting.convert(path, write("again", b""), "text" if problem else None, problem)
        return
    model = load(path, problem)
    if action == 0:
        _evaluate(model, case.source(), _predict(model, case.source, use // 4))
    elif action == 1:
        inputs = [x for x, _ in case.model.batch.read(case.source(), Pool(1))]
        model.predict(inputs, threads=1)
    else:
        model.save(again := write("again", b""))
        load(again)


def _use_model(given: Input) -> None:
    path = write("input", container.wrap(given.content))
    _exercise(path, None, pick(cases.ALL_CASES, given.case), given.use)


def saved(model: Model) -> bytes:
    model.save(path := write("saved", b""))
    return container.unwrap(Path(path).read_bytes())


def _model_seeds() -> Iterator[Input]:
    for number, case in enumerate(cases.ALL_CASES):
        yield from (Input(saved(case.model), number, use) for use in (0, 12, 1, 2))


# The originals number their classes from 1.
NUMBERED = cases.RANK.text.replace(b"\n0 ", b"\n3 ")
# They scale nothing, and their multiclass has no bias.
TEXT_CASES = [
    cases.BINARY,
    cases.BINARY.varied(kernel="rbf", scale="none"),
    cases.RANK.varied(kernel="polynomial", scale="none"),
    cases.REGRESSION.varied(kernel="sigmoid", scale="none"),
    Case("multiclass", NUMBERED, {"bias": "none"}),
    Case("multiclass", NUMBERED, {"kernel": "rbf", "scale": "none"}),
    Case("sequence", NUMBERED, {"scale": "none"}),
    Case("sequence", NUMBERED, {"emission_order": 1, "scale": "none"}),
    cases.ITEM_CASES[0],
]


def _use_text_model(given: Input) -> None:
    case, path = pick(TEXT_CASES, given.case), write("input", given.content)
    if given.use % 5 < 4:
        _exercise(path, case.problem, case, given.use % 5)
        return
    program: Any = getattr(compat, pick(PROGRAMS[case.problem], given.use // 5))
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as said:
        status = program([case.path, path, write("predictions", b"")])
    if status:
        raise Error(said.getvalue())


def as_text(model: Model) -> bytes:
    write_text_model(path := write("saved", b""), exporting.to_text_model(model))
    return Path(path).read_bytes()


def _text_model_seeds() -> Iterator[Input]:
    for number, case in enumerate(TEXT_CASES):
        yield from (Input(as_text(case.model), number, use) for use in range(5))
    yield from (Input(pack(as_text(TEXT_CASES[0].model))) for pack in PACKERS[:4:3])


def _use_crfsuite_model(given: Input) -> None:
    """The header has the file's size, which is mended."""
    rest = given.content[8:]
    path = write("input", b"lCRF" + (len(rest) + 8).to_bytes(4, "little") + rest)
    _exercise(path, None, cases.CRFSUITE, given.use)


def _crfsuite_model_seeds() -> Iterator[Input]:
    def strings(*texts: bytes) -> bytes:
        """Each has three bytes. The list of their places follows them."""
        records = b"".join(struct.pack("<2I4s", k, 4, text) for k, text in enumerate(texts))
        places = struct.pack(f"<{len(texts)}I", *range(24, end := 24 + len(records), 12))
        return struct.pack("<4s16xI", b"CQDB", end) + records + places

    weights = struct.pack("<4s4xI" + "3Id" * 2, b"FEAT", 2, 0, 1, 0, 0.5, 1, 1, 0, -2)
    places = 48, 48 + len(weights), 48 + len(weights) + len(labels := strings(b"YES", b"NOT"))
    header = struct.pack("<8x4s8x5I8x", b"FOMC", 2, 2, *places)
    yield from (Input(header + weights + labels + strings(b"w=a", b"w=b"), 0, k) for k in range(4))


def _mutate_line(content: bytes, rng: random.Random) -> bytes:
    """Give a line's first field a value at the edge of its range."""
    lines = content.split(b"\n")
    at = rng.randrange(len(lines))
    value = rng.choice([*container.NUMBERS, *container.REALS, 10 ** rng.randrange(20)])
    lines[at] = b"%r %s" % (value, lines[at].partition(b" ")[2])
    return b"\n".join(lines)


def _learn_with(case: Case, option: str, given: Input) -> None:
    model = case.learn(case.source(), **{option: write("input", given.content)})
    classify(load(write("again", container.wrap(saved(model)))), case.source())


def _score(given: Input) -> None:
    case = pick(cases.ALL_CASES, given.use)
    case.model.batch.evaluate_sources(case.source(), given.source()).text()


COSTS = [example("shapes/costs.txt"), b"0 1 2\n1 0 1.5\n2e1 1 0\n"]
DOCUMENTS = b"2 qid:1 1:1 #docid = GX-1 inc = 1\n0 qid:1 1:2 # b title\n1 qid:2 2:1 # DOCNO:b\n"
RUN = b"1 Q0 GX-1 1 0.5 tag\n1 Q0 b 2 -1e-3 tag\n2\tQ0\tb\t1\t7\ttag\n"


def _write_run(given: Input) -> None:
    model = load(write("again", container.wrap(saved(cases.RANK.model))), trec=True)
    classify(model, given.source())


def _score_run(given: Input) -> None:
    gold = Source(write("gold", DOCUMENTS))
    cases.RANK.model.batch.evaluate_sources(gold, given.source()).text()


SIDE_FILES: list[tuple[Callable[[Input], object], list[bytes]]] = [
    (_score, []),
    (
        partial(_learn_with, cases.CONLL, "template"),
        [example("recipes/window.template"), cases.TEMPLATE],
    ),
    (partial(_learn_with, cases.TREES, "template"), [example("sentences/spans.template")]),
    (partial(_learn_with, cases.MULTICLASS, "cost_matrix"), COSTS),
    (lambda given: read_alphas(given.source(), 3), [b"0.5\n-1e-3\n0\n"]),
    (_write_run, [DOCUMENTS]),
    (_score_run, [RUN]),
]


def _side_file_seeds() -> Iterator[Input]:
    for number, (_, texts) in enumerate(SIDE_FILES):
        yield from (Input(text, number) for text in texts)
    for number, case in enumerate(cases.ALL_CASES):
        yield Input(_predict(case.model, case.source, 2), 0, number)


def _learn_with_edges(given: Input) -> None:
    """The edges take the place of the case's grid."""
    case, path = pick(cases.GRAPH_CASES[1:], given.case), write("input", given.content)
    model = case.learn(case.source(), edges=path)
    classify(load(write("again", container.wrap(saved(model))), edges=path), case.source())


def _edge_seeds() -> Iterator[Input]:
    yield from (Input(cases.EDGES, number, 0, number) for number in range(2))
    yield Input(PACKERS[0](b"qid:1 1 2\nqid:1\t2.0 4\nqid:1 1 4"))


TAGGERS = [cases.CONLL, cases.CONLLU.varied(method="crf"), cases.SVMHMM]


def _restrict(given: Input) -> None:
    case, use = pick(TAGGERS, given.case), given.use
    marginals = bool(use & 1) and case.model.has_probabilities
    extras = marginals, 2 if use & 2 else None, bool(use & 4), given.source()
    list(classify_file(case.model, case.source(), Pool(1), "best", *extras))


def _allowed_seeds() -> Iterator[Input]:
    """Allow the true tag, that or the first token's, or any."""
    for number, case in enumerate(TAGGERS):
        outputs: list[Any] = [y for _, y in case.model.problem.read_examples(case.source())]
        forms = ["{}\n", f"{{}} {outputs[0][0]}\n", "*\n", "_\n"]
        sentences = ["".join(pick(forms, k).format(t) for k, t in enumerate(y)) for y in outputs]
        yield from (Input("\n".join(sentences).encode(), number, use) for use in (0, 5, 6))
        yield Input("".join(sentences).encode(), number, 0, 2)


def _vector_seeds() -> Iterator[Input]:
    words = sorted(set(cases.CONLL.text.lower().split()))[:8]
    glove = b"".join(b"%s %d -0.5 1e-2\n" % (word, k) for k, word in enumerate(words))
    texts = glove, b"%d 3\n" % (len(words) + 1) + glove + b"caf\xc3\xa9 au lait\t.5\t0\t+3 \n"
    yield from (Input(text, 0, 0, reading) for reading, text in enumerate(texts))
    yield Input(PACKERS[0](glove))


RESUMED = [
    cases.SVMHMM,
    cases.SVMHMM.varied(solver="1-slack"),
    cases.SVMHMM.varied(solver="factored"),
    cases.SVMHMM.varied(kernel="rbf"),
    cases.SVMHMM.varied(method="crf"),
    cases.SVMHMM.varied(method="perceptron"),
    cases.BINARY,
    cases.BINARY.varied(kernel="rbf", bias="free"),
    cases.BINARY.varied(kernel="rbf", loss="f1"),
    cases.MULTILABEL.varied(loss="macro-f1"),
    cases.PAIRS.varied(search="tree"),
]


def _resume(given: Input) -> None:
    case = pick(RESUMED, given.case)
    path = write("input", container.wrap(given.content, CHECKPOINT))
    case.learn(case.source(), checkpoint=path, max_iterations=2)


def _checkpoint_seeds() -> Iterator[Input]:
    for number, case in enumerate(RESUMED):
        case.learn(case.source(), checkpoint=(path := write("saved", b"")))
        yield Input(container.unwrap(Path(path).read_bytes()), number)


TARGETS = {
    "svmlight": reader(
        cases.VECTOR_CASES, b"+1 qid:-3 sid:2 9223372036854775807:.5 0:1E-3\n\t2:1 # no label"
    ),
    "forests": reader(cases.ITEM_CASES, b"|BT|( (S(A a) ))|ET|\n"),
    "conll": reader(cases.COLUMN_CASES, b"-DOCSTART- O\n\n#\tO\n \ncaf\xc3\xa9  O", b"Peel\n5\n"),
    "table": reader(cases.TABLE_CASES, b"'size'|'a b'\n1|'x'\n2|'y'\n"),
    "dialects": reader(cases.DIALECT_CASES, b"form\nNew Inn\n"),
    "word-tags": reader(cases.TAGGED_CASES, b"Add salt\n"),
    "json-lines": reader(cases.JSON_CASES, b'["a b", {"entities": []}]'),
    "crfsuite": reader([cases.CRFSUITE], b"\tw=a\nw=b\tn:1e3\n"),
    "trees": reader(
        cases.TREE_CASES,
        b"(ROOT\n (S (NP-SBJ=1 (-NONE- *T*))\n  (VP|X (VBD ate) (-LRB- -LRB-))))",
        b"# a note\n/*\n(\n*/\n( (CODE <1>))\n( (S (C 0) (NP *T*-1) (VB eat)) (ID a,1))\n(())\n",
        b"1\t(S1 (S (NP (*)) (VB (eat)) (NN (fish cakes))))\n",
        b"we/PRP ate/VBD fish/NN ./.\n",
        b"we PRP\nate VBD\n\nfish NN\n",
    ),
    "treebanks": reader(cases.TREEBANK_CASES, b"We sold it .\n\nplums\n", b"We\nsold\n\nit\n"),
    "coreference": reader(
        cases.CLUSTER_CASES,
        b"# begin document\n0 Her (1|(2)\n1 cat 1)\n\n0\tIt\t(1)(3)\n# a note\n#end document\n",
        b"# newdoc id = a\n# global.Entity = eid-etype\n"
        + b"".join(
            b"%s\tit%s\tEntity=%s\n" % (number, b"\t_" * 7, mark)
            for number, mark in [(b"1", b"(e1[1/2]-x)(e2"), (b"1.1", b"e2)"), (b"2", b"(e1[2/2])")]
        ),
    ),
    "alignments": reader(
        cases.FASTA_CASES,
        b"; a comment\n>one two\nSVE\nG TD\n\n>\nBXZ*\xc3\xa9\n",
        b">ss_pred\nCCH\n>one\nSVE\n>two\nSgt-E\n",
        b"CLUSTAL W (1.8)\n\na SV- 2\nb SVE 3\n  **\n\na G\nb T\n",
        b"# STOCKHOLM 1.0\n#=GF ID a\na SV.\nb SVe\n//\n",
    ),
    "nodes": reader(cases.GRAPH_CASES, b"? 1:1\n" * 6),
    "edges": Target(_learn_with_edges, _edge_seeds),
    "model": Target(_use_model, _model_seeds, 1 << 15, container.mutate, 0.8),
    "text-model": Target(_use_text_model, _text_model_seeds, 2048, _mutate_line, 0.3),
    "crfsuite-model": Target(_use_crfsuite_model, _crfsuite_model_seeds),
    "side-files": Target(
        lambda given: pick(SIDE_FILES, given.case)[0](given), _side_file_seeds, 2048
    ),
    "allowed-tags": Target(_restrict, _allowed_seeds),
    "word-vectors": Target(partial(_learn_with, cases.CONLL, "vectors"), _vector_seeds),
    "checkpoint": Target(_resume, _checkpoint_seeds, 1 << 15, container.mutate, 0.8),
}
