"""`-c cv` and `--validation`, against the loop over C that a user would write."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.svm import SVC

from support import EXAMPLES
from support.samples import SAMPLES
from support.tasks import TASKS
from svmstruct_py import Source, learn, load, registry
from svmstruct_py.core.certificate import Stopping
from svmstruct_py.core.dataset import take
from svmstruct_py.core.pool import Pool
from svmstruct_py.learners.svm import factored
from svmstruct_py.training.plan import Plan
from svmstruct_py.training.tuning import folds, path, trial

MEASURES = {
    "binary": "accuracy",
    "multiclass": "accuracy",
    "columns": "accuracy",
    "multilabel": "hamming_loss",
    "rank": "swapped_pairs",
    "bags": "accuracy",
    "regression": "mean_absolute_error",
    "svmhmm": "accuracy",
    "conll": "f1",
    "conllu": "f1",
    "trees": "f1",
    "coreference": "conll_f1",
    "pairs": "pairwise_f1",
    "fasta": "q",
}
VARIANTS = [
    ("binary", ["--loss", "roc-area"], "roc_area"),
    ("binary", ["--kernel", "rbf", "--measure", "prbep"], "prbep"),
    ("svmhmm", ["--kernel", "rbf", "--low-rank", 9, "--loss", "zero-one"], "sequence_accuracy"),
    ("multilabel", ["--loss", "macro-f1"], "macro_f1"),
    ("conll", ["--method", "crf"], "f1"),
]


def table_of(model):
    return load(model).training["tuning"]


def read(name, write):
    problem = registry.create(registry.find_problem(TASKS[name].problem), {})
    return problem, problem.read(Source(write("train", TASKS[name].train)), Pool(1))


@pytest.mark.parametrize(
    ("name", "flags", "measure"), [*((name, [], m) for name, m in MEASURES.items()), *VARIANTS]
)
def test_a_validation_score_is_that_of_learn_classify_and_evaluate(
    name, flags, measure, cli, write
):
    task = TASKS[name]
    files = write("train", task.train), "model"
    own = ["learn", "--problem", task.problem, *flags]
    told = cli(*own, "--validation", write("test", task.test), "--c-values", 0.3, *files).stderr
    table = table_of("model")
    own += "".join(re.findall(r"Chosen from the data:(?: -c \S+)?(.*)", told)).split()
    cli(*(word for word in own if word not in ("--measure", "prbep")), "-c", 0.3, *files)
    cli("classify", "test", "model", "found")
    expected = json.loads(cli("evaluate", "--json", "--model", "model", "test", "found").stdout)
    assert (table["measure"], table["means"]) == (measure, [pytest.approx(expected[measure])])


@pytest.mark.parametrize("name", [name for name in TASKS if name != "columns"])
def test_folds_hold_whole_examples_once_each(name, write):
    problem, examples = read(name, write)
    dealt = folds.deal(problem, examples, 3, seed=0)
    assert np.ptp(np.bincount(dealt)) <= 1
    for fold in range(3):
        chosen = np.flatnonzero(dealt == fold)
        assert list(take(examples, chosen)) == [examples[k] for k in chosen]


def test_classes_are_spread_evenly_and_unlabelled_lines_are_never_scored(write):
    problem = registry.create(registry.find_problem("binary"), {"unlabelled": "0"})
    examples = problem.read(Source(write("train", SAMPLES["unlabelled"])), Pool(1))
    dealt, labels = folds.deal(problem, examples, 4, 0), np.array(examples.labels.tolist())
    assert set(dealt[labels == "0"]) == {-1}
    assert all(np.ptp(np.bincount(dealt[labels == label])) <= 1 for label in ("1", "-1"))


def test_every_fold_has_both_classes_or_there_is_a_warning(caplog):
    examples = [({1: k + 1.0}, 1) for k in range(3)] + [({1: -k - 1.0}, -1) for k in range(9)]
    options = {"c": "cv", "c_values": [1], "loss": "roc-area"}
    assert learn(examples, "binary", **options).training["tuning"]["scores"] == [[1.0]] * 3
    assert "lack" not in caplog.text
    learn(examples, "binary", folds=4, **options)
    assert "only 3 examples, so some folds lack it" in caplog.text


def test_only_the_two_classes_are_scored_in_validation(cli, write):
    write("train", "1 1:1\n-1 1:-1\n0 1:2\n")
    command = ["learn", "--problem", "binary", "--unlabelled", 0, "--c-values", 1, "--validation"]
    cli(*command, write("some", "+1 1:3\n0 1:3\n-1 1:-3\n"), "train", "model")
    assert table_of("model")["means"] == [1]
    for text, words in (
        ("yes 1:1\nno 1:-1\n", 'other classes: "no", "yes"'),
        ("0 1:1\n", "has no labels"),
        ("red big 1\nblue small -1\n", "other:1: "),
    ):
        assert words in cli(*command, write("other", text), "train", "model", status=1).stderr
    assert "standard input" in cli(*command, "-", "-", "model", status=2).stderr


@pytest.mark.parametrize("name", ["binary", "multiclass", "multilabel", "rank", "svmhmm", "pairs"])
def test_validation_inputs_are_refused_as_classify_refuses_them(name, cli, write):
    task = TASKS[name]
    own, train = ["learn", "--problem", task.problem], write("train", task.train)
    other = write("other", re.sub(r" (\d+):", r" 100\1:", task.train))
    told = cli(*own, "--validation", other, "--c-values", 1, train, "model", status=1).stderr
    cli(*own, train, "model")
    assert "knows no feature" in cli("classify", other, "model", status=1).stderr
    assert "knows no feature" in told
    assert "Error: other" in told


def test_folds_that_a_limit_cut_short_are_run_again_without_it(write, monkeypatch):
    train = write("train", TASKS["conll"].train)
    options = {"c": "cv", "folds": 2, "c_values": [10], "gap": 1e-3, "checkpoint": "saved"}
    limits, run = [], trial.Trial.run

    def counting(self, fold, c_values, plan, *rest):
        limits.append(plan.stopping.max_iterations)
        return run(self, fold, c_values, plan, *rest)

    monkeypatch.setattr(trial.Trial, "run", counting)
    for limit in (1, 1, None, None, 1):
        learn(train, max_iterations=limit, **options)
    assert limits == [1, 1, None, None]


def test_the_table_is_scikit_learns_and_the_model_that_of_its_best_c():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 4))
    y = (x[:, 0] + rng.normal(size=60) > 0.3).astype(int)
    examples = list(zip(x, y, strict=True))
    options = {"bias": "free", "scale": "none", "gap": 1e-9}
    model = learn(examples, "binary", c="cv", folds=3, c_values=[0.02, 0.2, 20], **options)
    table = model.training["tuning"]
    split = PredefinedSplit(folds.deal(model.problem, examples, 3, 0))
    peers = [SVC(kernel="linear", C=100 * c / 40, tol=1e-8) for c in table["c_values"]]
    expected = np.array([cross_val_score(peer, x, y, cv=split) for peer in peers])
    assert np.array(table["scores"]) == pytest.approx(expected.T)
    assert expected.mean(axis=1)[table["c_values"].index(table["chosen"])] == max(expected.mean(1))
    assert np.array_equal(model.w, learn(examples, "binary", c=table["chosen"], **options).w)


def test_each_label_gets_the_c_that_is_best_for_it(write):
    task, values = TASKS["multilabel"], [0.1, 3, 30]
    train = write("train", task.train)
    options = {"loss": "macro-f1", "scale": "standard", "epsilon": 1e-4}
    model = learn(train, validation=write("test", task.test), c_values=values, **options)
    inputs, gold = zip(*model.problem.read_examples(Source("test")), strict=True)
    found = [learn(train, c=c, **options).predict(inputs) for c in values]
    assert len({part.c for part in model.certificates.values()}) > 1
    for label, part in model.certificates.items():
        scores = [f1_score(*([label in y for y in ys] for ys in (gold, own))) for own in found]
        assert scores[values.index(part.c)] == pytest.approx(max(scores))


def test_the_range_grows_while_its_end_is_best(write, monkeypatch):
    def cells(self, fold, c_values, *_):
        return [{"score": -abs(np.log(c / peak)), "converged": True} for c in c_values]

    monkeypatch.setattr(trial.Trial, "run", cells)
    train = write("train", TASKS["binary"].train)
    default = learn(train).certificate.c
    for peak in (0.002, 200):
        assert not default / 50 < peak < default * 50
        assert learn(train, c="cv").certificate.c == peak


@pytest.mark.parametrize(("factor", "noise"), [(300, 0), (300, 0.01), (1e6, 0), (1 / 300, 0)])
def test_the_range_grows_past_a_level_stretch(factor, noise, write, monkeypatch):
    def cells(self, fold, c_values, *_):
        rng = np.random.default_rng([fold, int(1e9 * c_values[0])])
        scores = [0.9 if is_good(c) else rng.normal(0.5, noise) for c in c_values]
        return [{"score": score, "converged": True} for score in scores]

    def is_good(c):
        return (c > factor * default) == (factor > 1)

    monkeypatch.setattr(trial.Trial, "run", cells)
    train = write("train", TASKS["binary"].train)
    default = learn(train).certificate.c
    assert is_good(learn(train, c="cv").certificate.c)


def test_a_perfect_score_ends_the_search():
    examples = [([y + k / 100], y) for k in range(20) for y in (-1, 1)]
    assert len(learn(examples, "binary", c="cv").training["tuning"]["c_values"]) == 8


@pytest.mark.parametrize(
    ("name", "method", "solver", "c"),
    [
        ("svmhmm", "svm", "n-slack", 3),
        ("svmhmm", "svm", "1-slack", 3),
        ("svmhmm", "svm", "factored", 0.1),
        ("binary", "svm", "coordinate", 30),
        ("conll", "crf", None, 30),
    ],
)
def test_a_warm_path_finds_the_cold_optima_in_fewer_iterations(
    name, method, solver, c, write, monkeypatch
):
    # Or a single iteration would make passes enough to solve so small a problem.
    monkeypatch.setattr(factored, "CHEAP_TOKENS", 0)
    monkeypatch.setattr(factored, "MOST_PASSES", 3)
    problem, examples = read(name, write)
    own = {"solver": solver} if solver else {}
    plan, pool = Plan.of(method, None, Stopping(gap=1e-4), **own), Pool(1)
    work, values = plan.prepare(problem, examples, pool), c * 1.5 ** np.arange(6)
    primals, steps = {}, {True: [], False: []}
    for warm, own in steps.items():
        solutions = path.solve_path(work, values, plan, pool, own.append, warm)
        primals[warm] = [own[-1].primal for _ in solutions]
    assert primals[True] == pytest.approx(primals[False], rel=1e-4)
    assert len(steps[True]) < len(steps[False])


def test_threads_change_nothing_and_a_checkpoint_keeps_the_folds(cli, write, monkeypatch):
    command = ["learn", "-c", "cv", "--report", "report", write("train", TASKS["binary"].train)]
    output = cli(*command, "--threads", 3, "--checkpoint", "saved", "--plot", "c.svg", "a").stdout
    cli(*command, "--threads", 1, "b")
    monkeypatch.setattr(trial.Trial, "run", None)
    cli(*command, "--checkpoint", "saved", "c")
    assert Path("a").read_bytes() == Path("b").read_bytes() == Path("c").read_bytes()
    report = json.loads(Path("report").read_text())
    best = next(line for line in output.splitlines() if line.endswith("<- best")).split()
    assert (float(best[0]), best[1]) == (report["c"], f"{max(report['tuning']['means']):.2%}")
    assert "accuracy" in Path("c.svg").read_text()


def test_costs_and_plug_ins_are_judged_by_their_loss(cli, write):
    shapes, compounds = EXAMPLES / "shapes", EXAMPLES / "compounds"
    for train, test, options in (
        (shapes / "train.dat", shapes / "test.dat", {"cost_matrix": shapes / "costs.txt"}),
        (compounds / "train.txt", compounds / "test.txt", {"problem": compounds / "splitter.py"}),
    ):
        model = learn(train, validation=test, c_values=[0.01], **options)
        inputs, gold = zip(*model.problem.read_examples(Source(test)), strict=True)
        expected = np.mean(list(map(model.problem.loss, gold, model.predict(inputs))))
        assert expected > 0
        assert model.training["tuning"]["means"] == [pytest.approx(expected)]


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--folds", 3], 2, "--folds is for choosing C"),
        (["-c", 1, "--validation", "train"], 2, "--validation is for choosing C"),
        (["-c", "cv", "--folds", 1], 2, "--folds must be"),
        (["-c", "cv", "--folds", 3, "--validation", "train"], 2, "give one of them"),
        (["-c", "cv", "--folds", 99], 1, "60 examples cannot fill 99 folds"),
        (["-c", "cv", "--measure", "f2"], 2, "one of accuracy, macro_f1"),
        (["-c", "cv", "--c-values", "1,x"], 2, "--c-values must be"),
        (["-c", "cv", "--method", "perceptron"], 2, "takes no -c"),
        (["-c", "auto"], 2, "neither a number nor cv"),
        (["--validation", "broken"], 1, "broken:2: "),
        (["--validation", "model"], 1, "would be lost"),
    ],
)
def test_misuse(flags, status, words, cli, write):
    write("broken", "1 1:1\n2 1:x\n")
    train = write("train", TASKS["multiclass"].train)
    assert words in cli("learn", *flags, train, "model", status=status).stderr
