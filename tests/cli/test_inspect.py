"""`inspect`: its names are checked by scoring from the exported lines alone."""

import json
import math
import re
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pytest

from support import EXAMPLES
from svmstruct_py import learn, load
from svmstruct_py.inspection.export import named_weights

MODELS = Path(__file__).parents[1] / "models/format-1"
PLUGIN = EXAMPLES / "compounds/splitter.py"


def unescape(text):
    def plain(match):
        code = match[1]
        return chr(int(code[1:], 16)) if code[1:] else {"t": "\t", "n": "\n"}.get(code, code)

    return re.sub(r"\\(x\w\w|u\w{4}|U\w{8}|.)", plain, text)


def exported(cli, model, *options):
    header, *lines = cli("inspect", "--weights", "-", *options, model).stdout.split("\n")[:-1]
    assert header == "table\tfeature\tlabel\tweight"
    rows = [line.split("\t") for line in lines]
    weights = {tuple(map(unescape, names)): float(weight) for *names, weight in rows}
    assert len(weights) == len(rows)
    return defaultdict(float, weights)


def summary(cli, model, *options):
    return json.loads(cli("inspect", "--json", *options, model).stdout)


def score(model, x, y):
    return sum(model.w[index] * value for index, value in model.problem.psi(x, y).items())


def randomised(model):
    model = replace(model, w=np.random.default_rng(0).normal(size=len(model.w)))
    model.save("model")
    return model


def vectors(path):
    rows = (line.partition("#")[0].split() for line in Path(path).read_text().splitlines())
    return [{k: float(v) for k, _, v in (f.partition(":") for f in r) if v} for r in rows if r]


@pytest.fixture
def tagger(write):
    template = write("t", "U0:%x[-2,0]/%lower[0,0]\nU1:%suffix2[1,0]\nB2:%x[0,0]\nB\n")
    path = EXAMPLES / "recipes/train.conll"
    return randomised(learn(path, template=template, transition_order=2, max_iterations=1))


def test_a_tagging_is_scored_from_the_lines(cli, tagger):
    w, x = exported(cli, "model"), ["Peel", "5", "potatoes"]

    def own_score(y):
        padded = ["_B-2", "_B-1", *x]
        total = w["transitions-2", f"{y[0]} {y[1]}", y[2]]
        for at, label in enumerate(y):
            total += w["features", f"U0:{padded[at]}/{x[at].lower()}", label]
            total += w["features", f"U1:{x[at + 1][-2:] if at < 2 else '_B+1'}", label]
        for word, (a, b) in zip(x[1:], pairwise(y), strict=True):
            total += w["transitions", a, b] + w["edge-features", f"B2:{word}", f"{a} {b}"]
        return total

    assert sorted(w.values()) == sorted(tagger.w)
    best = max(product(tagger.problem.labels.names, repeat=3), key=own_score)
    assert list(best) == tagger.problem.classify(x, tagger.w)
    assert own_score(best) == pytest.approx(score(tagger, x, best))


def test_a_tree_is_scored_from_the_lines(cli, write):
    template = write("t", "Ua:%x[first-1,1]/%x[last,0]\nUb:%x[split,0]\nBc:%x[last+1,1]\n")
    x = [("a", "D"), ("big", "J"), ("dog", "N"), ("ran", "V")]
    y = "(S (NP (D a) (J big) (N dog)) (VP (V ran)))"
    model = randomised(learn([(x, y)] * 30, "parse", template=template, max_iterations=1))
    model.problem.init_model([(x, y)] * 30)
    model = randomised(replace(model, w=np.zeros(model.problem.size_psi)))
    w = exported(cli, "model")
    rules = {"S -> NP VP": "_B+1", "NP -> @NP[J] N": "V", "@NP[J] -> D J": "N"}
    chains = {"(root) -> S": "_B+1", "VP -> V": "_B+1"}
    spans = [
        *[("Ua:_B-1/ran", "S"), ("Ua:_B-1/dog", "NP"), ("Ua:_B-1/big", "@NP")],
        *[("Ub:ran", "S"), ("Ub:dog", "NP"), ("Ub:big", "@NP"), ("Ua:N/ran", "VP (unary)")],
    ]
    keys = [
        *(("rules", rule, "") for rule in rules),
        *(("unary-chains", chain, "") for chain in chains),
        *(("unary-chains", f"{s} (no chain)", "") for s in ("NP", "@NP[J]", "D", "J", "N")),
        *(("rule-features", f"Bc:{after}", rule) for rule, after in (rules | chains).items()),
        *(("lexical-rules", f"{tag} -> {word}", "") for word, tag in x),
        *(("features", *span) for span in spans),
    ]
    assert sum(dict(w)[key] for key in keys) == pytest.approx(score(model, x, y))


def test_a_set_of_labels_is_scored_from_the_lines(cli):
    model = randomised(learn(EXAMPLES / "weather/train.dat", bias_value=3, max_iterations=1))
    w = exported(cli, "model")
    total = w["label-pairs", "rain,wind", ""]
    for label in ("rain", "wind"):
        total += 2 * w["features", "3", label] + w["bias", "bias", label]
    assert total == pytest.approx(score(model, {3: 2}, ["rain", "wind"]))


def test_an_alignment_is_scored_from_the_lines_and_from_the_matrix(cli):
    model = randomised(load(MODELS / "fasta/model"))
    w, expected = exported(cli, "model"), score(model, ("ADEF", "AKW"), ("ADEF-", "A--KW"))
    total = w["pairs", "distance 0", "same"] + 2 * w["pairs", "distance 0", "any"]
    for pair in ("A A", "F K"):
        total += w["letter-pairs", pair, ""]
        total += w["log-odds", pair, ""] * w["pairs", "distance 0", "log-odds"]
    for kind, length in (("inner", 2), ("end", 1)):
        total += w["gaps", kind, "open"] + length * w["gaps", kind, "column"]
    assert total == pytest.approx(expected)

    tables = summary(cli, "model")["tables"]
    entries = tables["substitution-scores"]["weights"] + tables["gap-scores"]["weights"]
    shown = {f"{each['feature']} {each['label']}": each["weight"] for each in entries}
    parts = ("A A", "K F", "inner first", "inner further", "end first")
    assert sum(map(shown.get, parts)) == pytest.approx(expected)


def test_a_kernels_predictions_follow_from_the_lines(cli):
    folder = MODELS / "binary-rbf"
    w, gamma = exported(cli, folder / "model"), summary(cli, folder / "model")["kernel"]["gamma"]
    lines = (folder / "predictions").read_text().splitlines()
    support = {key[1]: weight for key, weight in w.items() if key[0] == "support-vectors"}
    for x, line in zip(vectors(folder / "test"), lines, strict=True):
        total = w["bias", "bias", "+1"]
        for number, weight in support.items():
            distance = sum((x[id_] - w["support-vector-features", id_, number]) ** 2 for id_ in x)
            total += weight * math.exp(-gamma * distance)
        assert total == pytest.approx(float(line.split()[1]), abs=1e-5)


def test_categories_have_their_column_and_value(cli):
    model = load(MODELS / "columns-generative/model")
    w = exported(cli, MODELS / "columns-generative/model")
    x = ("shoes", "opened", "weeks", "yes")
    total = sum(
        dict(w)["features", f"{column}={value}", "refund"] for column, value in enumerate(x)
    )
    assert total + w["bias", "bias", "refund"] == pytest.approx(score(model, x, "refund"))


def test_a_text_model(cli, write):
    header = "SVM-light Version V6.02\n0 #\n3 #\n1 #\n1 #\n1 #\nempty#\n7 #\n2 #\n3 #\n0.5 #\n"
    write("model", header + "2 1:1 7:0.25 #\n-1 1:0.5 #\n")
    found = {(table, feature): w for (table, feature, _), w in exported(cli, "model").items()}
    assert found == {("features", "1"): 1.5, ("features", "7"): 0.5, ("bias", "bias"): -0.5}
    assert "Problem      rank" in cli("inspect", "--problem", "rank", "model").stdout


@pytest.mark.parametrize("folder", sorted(MODELS.iterdir()), ids=lambda folder: folder.name)
def test_the_summary_has_the_extremes_of_the_lines(cli, folder):
    w, found = exported(cli, folder / "model"), summary(cli, folder / "model", "--top", 2)
    assert w == {tuple(row[:3]): row[3] for row in named_weights(load(folder / "model"))}
    text = cli("inspect", "--top", 2, folder / "model").stdout
    assert max(map(len, text.splitlines())) <= 100
    for name in {key[0] for key in w} - {"log-odds", "support-vector-features"}:
        table = found["tables"][name]
        every, shown = defaultdict(list), defaultdict(list)
        by_label = table["shown"] == "strongest by label"
        for (own, _, label), weight in w.items():
            every[by_label and label] += [weight] * (own == name)
        for each in table["weights"]:
            assert w.get((name, each["feature"], each["label"])) == each["weight"]
            assert each["feature"] in text
            shown[by_label and each["label"]].append(each["weight"])
        for label, weights in every.items():
            weights.sort()
            if table["shown"] != "all":
                del weights[2:-2]
            assert sorted(shown[label]) == weights


def test_certificates(cli):
    path = MODELS / "multilabel-macro-f1/model"
    model, text = load(path), cli("inspect", "--top", 0, path).stdout
    assert f"exact: primal {model.certificate.primal:.7g}" in text
    assert re.search(rf"rain +[.0-9]+ +{model.certificates['rain'].primal:.7g}", text)
    assert "Features" not in text
    assert summary(cli, MODELS / "conll-generative/model")["certificate"]["primal"] is None


def test_the_choice_of_c_is_a_table(cli):
    tuning = {"measure": "f1", "folds": 3, "c_values": [1, 10], "means": [0.5, 0.25], "chosen": 1}
    replace(load(MODELS / "binary/model"), training={"tuning": tuning}).save("model")
    table = "by 3-fold cross-validation\n   c    f1\n   1   0.5  <- best\n  10  0.25\n"
    assert table in cli("inspect", "model").stdout


def test_filters(cli, tagger):
    every = exported(cli, "model")
    found = exported(cli, "model", "--label", "O", "--label", "B-FOOD")
    labels = {key: key[2].split() + key[1].split() * key[0].startswith("trans") for key in every}
    assert found.keys() == {key for key in every if {"O", "B-FOOD"} & set(labels[key])}
    assert exported(cli, "model", "--feature", "U1:e").keys() == {
        k for k in every if "U1:e" in k[1]
    }
    assert "no weight matches" in cli("inspect", "--feature", "?!", "model").stderr
    refusal = cli("inspect", "--label", "FOOD", "--weights", "-", "model", status=2)
    assert 'no weights for the label "FOOD". It has them for "B-AMOUNT"' in refusal.stderr
    assert not refusal.stdout


def test_names_stay_text(cli):
    labels = ["=1+1", "-", '"a', "a\tb\n", "\x1b[2J", "a\\tb", "@x", "-1", "é\u2028"]
    learn([([f"%s{label}" for label in labels], labels)], "sequence").save("model")
    w = exported(cli, "model")
    assert all(w["features", f"Uword:%s{label}", label] > 0 for label in labels)
    lines = cli("inspect", "--weights", "-", "model").stdout.splitlines()[1:]
    assert {line.split("\t")[2] for line in lines} == {
        *(r"\=1+1", r"\-", r"\"a", r"a\tb\n", r"\x1b[2J", r"a\\tb", r"\@x", "-1", r"é\u2028")
    }
    assert cli("inspect", "model").stdout.replace("\n", "").isprintable()


def test_a_plugin_is_run_only_if_it_is_given(cli, write):
    hook = "\n    def feature_names(self):\n        return list(self.vocabulary)\n"
    write("own.py", PLUGIN.read_text() + hook + "\nopen('ran', 'w').close()\n")
    model = learn([("sunflower", 3), ("rain", 0)], "own.py", context=2)
    model.save("model")
    Path("ran").unlink()
    index = model.problem.vocabulary["part sun"]

    text = cli("inspect", "model").stdout
    assert "Splitter (a plug-in)\nSettings     context 2\n" in text
    assert exported(cli, "model")["features", str(index), ""] == model.w[index] > 0
    assert not Path("ran").exists()
    assert (
        exported(cli, "model", "--problem", "own.py")["features", "part sun", ""] == model.w[index]
    )
    cli("inspect", "--problem", "own.py", "--weights", "own.py", "model", status=1)


def test_bad_usage_and_input(cli, write):
    whole = (MODELS / "binary/model").read_bytes()
    write("model", whole)
    assert "would be lost" in cli("inspect", "--weights", "model", "model", status=1).stderr
    assert "truncated" in cli("inspect", write("cut", whole[:-9]), status=1).stderr
    assert "not a model" in cli("inspect", write("data", "1 1:1\n"), status=1).stderr
    cli("inspect", "--weights", "w", "--top", 3, "model", status=2)
