"""Lists, restrictions and confidences against enumeration. Small whole numbers provoke ties."""

import itertools
import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

from support.reference import Chain
from svmstruct_py import InputError, Model, UsageError, learn, load
from svmstruct_py.core.certificate import Certificate
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.problems import n_best
from svmstruct_py.problems.sequence import SequenceProblem, decoder

ORDERS = [(0, 0), (1, 0), (1, 1), (2, 0), (2, 1), (3, 0), (3, 1)]
CHUNKS = ["B-X", "I-X", "O"]
MODELS = Path(__file__).parents[1] / "models" / "format-1"


def well_formed(path):
    return not re.search("(^|2)1", "".join(map(str, path)))


def cases(orders, names, restricted):
    """Yield a model, an input, its restrictions, and the score of each permitted output."""
    rng, chain = np.random.default_rng(1), Chain(2, 3, *orders)
    problem = SequenceProblem(transition_order=orders[0], emission_order=orders[1])
    problem.init_model([([[1, 1]] * 3, names)])
    for n_tokens, scale in itertools.product((1, 2, 3, 5), (0, 1, 1)):
        w = scale * rng.integers(-2, 3, chain.size).astype(float)
        x = rng.integers(-1, 2, (n_tokens, 2))
        sets = [rng.choice(3, rng.integers(1, 4) if restricted else 3, False) for _ in x]
        scores = {
            tuple(names[k] for k in path): w @ chain.psi(x, path)
            for path in itertools.product(*sets)
            if names != CHUNKS or well_formed(path)
        }
        allowed = [[{names[k] for k in each} for each in sets]] if restricted else None
        yield Model(problem, w, Certificate.absent(), {"method": "crf"}), x, allowed, scores


@pytest.mark.parametrize("restricted", [False, True])
@pytest.mark.parametrize("names", [list("xyz"), CHUNKS], ids=["plain", "chunks"])
@pytest.mark.parametrize("orders", ORDERS)
def test_lists_and_confidences_equal_enumeration(orders, names, restricted):
    for model, x, allowed, scores in cases(orders, names, restricted):
        if not scores:
            with pytest.raises(InputError, match=r"input 1, token \d: .* well formed in IOB2"):
                model.predict([x], allowed=allowed)
            continue
        (found,), (best,) = (
            model.n_best([x], 10**30, allowed=allowed),
            model.predict([x], allowed=allowed),
        )
        assert {tuple(path): score for path, score in found} == scores
        assert [score for _, score in found] == sorted(scores.values(), reverse=True)
        assert found[0][0] == best
        assert model.n_best([x], 3, allowed=allowed) == [found[:3]]
        others = [
            max((s for path, s in scores.items() if path[t] != label), default=-math.inf)
            for t, label in enumerate(best)
        ]
        assert model.confidence([x], allowed=allowed) == [[found[0][1] - s for s in others]]


@pytest.mark.parametrize("orders", ORDERS)
def test_restricted_marginals_are_conditional(orders):
    for plain, x, allowed, scores in cases(orders, list("xyz"), True):
        for factor in (1, 200):  # the second is beyond products of probabilities
            model = replace(plain, w=factor * plain.w)
            shares = dict(zip(scores, softmax(factor * np.array([*scores.values()])), strict=True))
            for t, found in enumerate(model.marginals([x], allowed=allowed)[0]):
                expected = {k: sum(p for y, p in shares.items() if y[t] == k) for k in "xyz"}
                assert found == pytest.approx(expected, abs=1e-9)
            least = model.predict([x], decode="least-loss", allowed=allowed)[0]
            assert tuple(least) in scores


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "rbf"},
        {"kernel": "polynomial", "low_rank": 4},
        {"method": "perceptron"},
        {"method": "generative"},
    ],
    ids=str,
)
def test_scores_are_those_of_psi(options):
    examples = [(["a", "b", "c"], list("xyx")), (["b", "b", "a"], list("yzx"))]
    model, x = learn(examples, "sequence", **options), ["c", "a", "new"]
    (found, empty), allowed = model.n_best([x, []], 100), [[None, "z", ["x", "y"]]]
    assert (len(found), empty) == (27, [([], 0)])
    for y, score in found:
        assert score == pytest.approx(
            sum(model.w[k] * v for k, v in model.problem.psi(x, y).items())
        )
    kept = [score for y, score in found if y[1] == "z" and y[2] != "z"]
    assert [score for _, score in model.n_best([x], 9, allowed=allowed)[0]] == pytest.approx(kept)


def test_a_list_beyond_the_memory_is_refused(monkeypatch):
    model = learn([(["a", "b"], ["x", "y"])], "sequence")
    monkeypatch.setattr(n_best, "available_memory", lambda: 1 << 22)
    assert len(model.n_best([["a"] * 40], 10**9, allowed=[["x"] * 38 + [None] * 2])[0]) == 4
    with pytest.raises(InputError, match="Lower n_best"):
        model.n_best([["a"] * 40], 10**9)


@pytest.mark.parametrize(
    ("allowed", "message"),
    [
        ([], "an entry for each of 1 input"),
        (["xy"], "input 1 has 2 tokens"),
        ([["x", "q"]], 'input 1, token 2: the model has no tag "q"'),
        ([[[], None]], "input 1, token 1: no"),
    ],
)
def test_bad_restrictions_in_memory(allowed, message):
    model = learn([(["a", "b"], ["x", "y"])], "sequence")
    with pytest.raises(InputError, match=message):
        model.predict([["a", "b"]], allowed=allowed)
    with pytest.raises(UsageError, match="1 or more"):
        model.n_best([["a"]], 0)


@pytest.mark.parametrize("name", ["conll", "conllu", "svmhmm", "conll-crf", "conll-generative"])
def test_each_format_lists_restricts_and_is_scored_by_its_best(name, cli, write, monkeypatch):
    test, model, plain = (MODELS / name / each for each in ("test", "model", "predictions"))
    expected = cli("evaluate", "--model", model, test, plain).stdout
    shares = ["--marginals"] * ("-" in name)
    for flags in (["--n-best", 3], ["--confidence", *shares], ["--n-best", 2, "--confidence"]):
        cli("classify", *flags, test, model, "out")
        assert cli("evaluate", "--model", model, test, "out").stdout == expected
    lists = cli("classify", "--n-best", 3, test, model).stdout
    firsts = re.findall(r"# rank = 1\n# score = \S+\n(.*?\n)\n", lists, re.DOTALL)
    assert "".join(firsts).split() == cli("classify", test, model).stdout.split()
    assert lists.count("# rank = 3\n") == len(firsts)
    monkeypatch.setattr(decoder, "TOKENS_A_RUN", 1)
    assert cli("classify", "--n-best", 3, test, model).stdout == lists

    problem = load(model).problem
    truths = [y for _, y in problem.read_examples(Source(test))]
    known = set(map(str, problem.labels.names))
    lines = ("".join(f"{tag if tag in known else '*'}\n" for tag in y) for y in truths)
    write("tags", "\n".join(lines))
    cli("classify", "--allowed-tags", "tags", "--confidence", test, model, "out")
    n_fixed = sum(tag in known for y in truths for tag in y)
    assert len(re.findall(r"[ =]inf$", Path("out").read_text(), re.MULTILINE)) == n_fixed
    report = cli("evaluate", "--json", "--model", model, test, "out").stdout
    assert f'"accuracy": {n_fixed / sum(map(len, truths))},' in report


@pytest.fixture
def chunker(cli, write):
    cli("learn", write("train", "a B-X\n%s I-X\nc O\n\nc O\na B-X\n"), "model")
    write("test", "-DOCSTART-\n\na\n%s\n\nc\n")


@pytest.mark.parametrize("tags", ["O\n*\nB-X I-X\n", "-DOCSTART-\n\nO\n_\n\n\nI-X\tB-X\n\n"])
def test_a_list_under_restrictions(tags, chunker, cli, write):
    out = cli("classify", "--n-best", 9, "--allowed-tags", write("tags", tags), "test", "model")
    blocks = re.sub("# score.*\n", "", out.stdout).split("\n\n")
    assert blocks[0] == "-DOCSTART- O"
    assert {block[11:] for block in blocks[1:3]} == {"a O\n%s O", "a O\n%s B-X"}
    assert blocks[3:] == ["# rank = 1\nc B-X", ""]


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        ("*\nB-Y\n*\n", 'tags:2: the model has no tag "B-Y"'),
        ("O\nI-X\n*\n", "tags:2: no tag that is allowed here can be well formed in IOB2"),
        (
            "*\n\n*\n*\n",
            "tags:3: the files do not line up: a sentence starts here, but not at test:4",
        ),
        ("*\n*\n", "test:6: no allowed tags for this token: tags ends after 2 tokens"),
        ("", "test:3: no allowed tags"),
        ("*\n*\n*\n*\n", "tags:4: one line too many"),
    ],
)
def test_a_bad_file_of_tags(tags, message, chunker, cli, write):
    flags = "--allowed-tags", write("tags", tags)
    assert message in cli("classify", *flags, "test", "model", "out", status=1).stderr
    assert not Path("out").exists()


def test_the_scheme_can_be_lifted_and_the_tags_are_never_overwritten(chunker, cli, write):
    flags = "--allowed-tags", write("tags", "O\nI-X\nI-X\n")
    assert cli("classify", "--ill-formed", *flags, "test", "model").stdout.count("I-X") == 2
    cli("classify", *flags, "test", "model", "tags", status=1)
    assert Path("tags").read_text() == "O\nI-X\nI-X\n"
