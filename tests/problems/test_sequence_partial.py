"""Tokens whose tags are unknown, or limited to a set."""

import itertools
import json

import numpy as np
import pytest
from scipy import optimize, special

from svmstruct_py import InputError, Source, UsageError, evaluate, learn, load
from svmstruct_py.core.pool import Pool
from svmstruct_py.estimators import SequenceTagger
from svmstruct_py.problems.sequence import SequenceProblem

EXAMPLES = [
    (["a", "b", "c"], ["X", None, "Z"]),
    (["b", "a", "d"], ["Y", {"X", "Z"}, None]),
    (["c", "b"], [{"Y", "Z"}, "Y"]),
    (["a", "c", "a"], ["X", "Z", "Y"]),
    (["d"], [None]),
]
INPUTS, OUTPUTS = map(list, zip(*EXAMPLES, strict=True))
C = 3.0


def enumerated(model, x, y):
    """Return every labelling's Ψ, and how many of its labels the annotation forbids."""
    paths = list(itertools.product("XYZ", repeat=len(x)))
    table = np.zeros((len(paths), len(model.w)))
    for row, psi in zip(table, (model.problem.psi(x, path) for path in paths), strict=True):
        row[list(psi)] = list(psi.values())
    errors = [sum(a not in (b or "XYZ") for a, b in zip(path, y, strict=True)) for path in paths]
    return table, np.array(errors)


@pytest.mark.parametrize(
    "options", [{}, {"transition_order": 2}, {"emission_order": 1}, {"solver": "1-slack"}]
)
def test_the_svm_reports_the_objective_of_the_best_allowed_labellings(options):
    model = learn(EXAMPLES, "sequence", c=C, gap=1e-4, threads=1, **options)
    tables, w = [enumerated(model, *each) for each in EXAMPLES], model.w
    slacks = [(psi @ w + errors).max() - (psi @ w)[errors == 0].max() for psi, errors in tables]
    found = model.certificate
    assert (found.kind, found.converged) == ("local", True)
    assert found.primal == pytest.approx(w @ w / 2 + C * np.mean(slacks))
    assert found.dual <= found.primal


@pytest.mark.parametrize("options", [{}, {"transition_order": 2}, {"emission_order": 1}])
def test_the_crf_sums_over_the_allowed_labellings_and_its_bound_holds(options):
    model = learn(EXAMPLES, "sequence", method="crf", c=C, gap=1e-3, threads=1, **options)
    tables = [enumerated(model, *each) for each in EXAMPLES]
    shares = [special.softmax(psi[errors == 0] @ model.w) for psi, errors in tables]

    def surrogate(w):
        """It keeps the model's shares of the allowed labellings, so is tight at the model."""
        value, gradient = w @ w / 2, w.copy()
        for (psi, errors), share in zip(tables, shares, strict=True):
            mean, price = share @ psi[errors == 0], C / len(tables)
            value += price * (special.logsumexp(psi @ w) - mean @ w - special.entr(share).sum())
            gradient += price * (special.softmax(psi @ w) @ psi - mean)
        return value, gradient

    found, least = (
        model.certificate,
        optimize.minimize(surrogate, model.w, (), "L-BFGS-B", True).fun,
    )
    assert (found.kind, found.converged) == ("local", True)
    assert found.primal == pytest.approx(surrogate(model.w)[0])
    assert found.dual <= least * (1 + 1e-8)


@pytest.mark.parametrize("method", ["svm", "crf"])
def test_a_tag_is_learned_from_sets_alone(method):
    pairs = [{"X", "Y"}, {"Y", "Z"}, {"X", "Z"}]
    examples = [([word], [pair]) for word in "xyz" for pair in pairs if word.upper() in pair]
    model = learn(examples, "sequence", method=method, threads=1)
    assert model.predict([["x"], ["y"], ["z"]]) == [["X"], ["Y"], ["Z"]]


@pytest.mark.parametrize("method", ["svm", "crf"])
def test_files_and_the_estimator_give_the_same_model(method, write, cli):
    def cell(tag):
        return "|".join(sorted(tag or "_"))

    columns = "\n".join("".join(map("{} {}\n".format, x, map(cell, y))) for x, y in EXAMPLES)
    records = (json.dumps({"tokens": x, "tags": y}, default=sorted) for x, y in EXAMPLES)
    expected = learn(EXAMPLES, "sequence", method=method, c=C, threads=1)
    for text in (columns, "\n".join(records)):
        told = cli("learn", "-c", C, "--method", method, "--threads", 1, write("in", text), "model")
        assert "3 tokens unknown, 2 with a set" in told.stderr
        assert np.array_equal(load("model").w, expected.w)
        assert not cli("classify", "in", "model", "found").stderr
        scores = evaluate("in", "found")
        assert scores == evaluate(OUTPUTS, expected.predict(INPUTS), "sequence")
    tagger = SequenceTagger(C=C, method=method).fit(INPUTS, OUTPUTS)
    assert tagger.predict(INPUTS) == expected.predict(INPUTS)
    assert tagger.score(INPUTS, OUTPUTS) == scores["accuracy"]


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "rbf"},
        {"beam": 2},
        {"c": "cv", "folds": 2, "c_values": [1, 10]},
        {"method": "crf", "validation": EXAMPLES, "c_values": [1, 10]},
    ],
)
def test_other_options_combine(options):
    model = learn(EXAMPLES * 2, "sequence", threads=1, **options)
    assert model.certificate.kind.startswith("local")
    assert model.predict([["a", "b", "c"]]) == [["X", "Y", "Z"]]


@pytest.mark.parametrize("method", ["svm", "crf"])
def test_a_run_that_is_cut_short_claims_nothing_and_resumes(method, write):
    options = {"method": method, "c": 30, "threads": 1, "checkpoint": "saved"}
    short = learn(EXAMPLES, "sequence", max_iterations=1, **options).certificate
    assert (short.kind, short.converged) == ("local", False)
    resumed = learn(EXAMPLES, "sequence", **options)
    assert (resumed.resumed_from_iteration, resumed.certificate.converged) == (1, True)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "perceptron"},
        {"method": "generative"},
        {"loss": "zero-one"},
        {"squared_slacks": 1},
    ],
)
def test_other_objectives_refuse(options):
    with pytest.raises(UsageError, match="partial annotation needs"):
        learn(EXAMPLES, "sequence", **options)


def tags_read(write, tags, form="w{0} {1}", **settings):
    text = "".join(form.format(at % 7, tag) + "\n" for at, tag in enumerate(tags.split()))
    return SequenceProblem(**settings).read(Source(write("file", text)), Pool(1))[0][1]


CONLLU = "1\tw{0}\t_\t{1}\t_\t{1}\t_\t_\t_\t_"


@pytest.mark.parametrize(
    ("tags", "settings", "expected"),
    [
        ("B-X _ O ? B-X|O", {}, ["B-X", None, "O", None, {"B-X", "O"}]),
        ("PER O O _", {}, ["PER", "O", "O", None]),
        ("DT _ NN ? JJ|NN JJ", {}, ["DT", None, "NN", "?", {"JJ", "NN"}, "JJ"]),
        ("0 -100 1", {"format": "conll"}, ["0", None, "1"]),
        ("A _ B", {"form": CONLLU}, ["A", None, "B"]),
        ("A _ A|B", {"annotation": "partial"}, ["A", None, {"A", "B"}]),
        ("B-X _ O B-X|O", {"annotation": "full"}, None),
        ("B-X I-X _ _", {}, None),
        ("A=1 _ A=1|B=2 B=2", {}, None),
        ("A _ A|B B", {"form": CONLLU, "label_column": "FEATS"}, None),
        ("NN|UTR|SIN PP _ VB|PRS", {}, None),
        ("SYM | NN", {}, None),
    ],
)
def test_what_the_marks_mean(tags, settings, expected, write):
    assert tags_read(write, tags, **settings) == (expected or tags.split())


@pytest.mark.parametrize(
    ("tags", "line"), [("k _ t", 2), ("A B A|B A|C", 4), ("O B-ORG I-ORG|B-LOC", 3)]
)
def test_a_doubtful_mark_is_asked_about(tags, line, write):
    with pytest.raises(InputError, match=f"(?s)file:{line}: .*annotation='partial'"):
        tags_read(write, tags)


def test_blanks_that_ignore_the_words_are_unknown(write):
    rng, tags = np.random.default_rng(0), list("abcdefg" * 60)
    hidden = np.where(rng.random(len(tags)) < 0.4, "_", tags)
    assert tags_read(write, " ".join(hidden)).count(None) == np.sum(hidden == "_")
    with pytest.raises(InputError, match="may mark a word whose tag is unknown"):
        tags_read(write, " ".join(tags).replace("e", "_"))


def test_strings_in_memory_are_marks_only_where_that_is_plain():
    for tags, kept in ((["B-X", "_", "O"], ["B-X", "O"]), (["k", "_", "t"], ["_", "k", "t"])):
        assert learn([(list("cat"), tags)], "sequence").problem.labels.names == kept


def test_unknown_tags_and_their_chunks_are_not_scored():
    gold = [["B-X", "O", "B-X", None, "O", {"B-Y", "O"}], ["B-X", "O"]]
    found = [["B-X", "O", "B-X", "I-X", "O", "B-Y"], ["O", "O"]]
    scores = evaluate(gold, found, "sequence")
    assert [scores[key] for key in ("accuracy", "precision", "recall")] == [6 / 7, 1, 2 / 3]
    assert evaluate([["_", "NN"]], [["_", "_"]], "sequence")["accuracy"] == 0.5


def test_a_stretch_of_text_may_be_unknown(cli, write):
    line = {"text": "Ada met Bob Ross", "spans": [[0, 3, "PER"], [8, 16, "_"]]}
    assert "2 tokens unknown" in cli("learn", write("in", json.dumps(line)), "model").stderr
    assert load("model").problem.labels.names == ["B-PER", "O"]
    assert evaluate([line["spans"]], [[(0, 3, "PER"), (8, 11, "PER")]], "sequence")["f1"] == 1
    assert "no place" in cli("featurize", "in", "out", status=1).stderr


def test_nothing_is_learned_from_no_tags():
    with pytest.raises(InputError, match="every token's tag is unknown"):
        learn([(["a"], [None])], "sequence")
    with pytest.raises(InputError, match="rules out any tag"):
        learn([(["a", "b"], [None, "X"])], "sequence")
    with pytest.raises(InputError, match="set of labels is empty"):
        learn([(["a"], [set()])], "sequence")
