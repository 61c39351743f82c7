"""Runs that are broken off and go on: from a checkpoint, from a model, or against the clock."""

import gzip
import itertools
import json
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from support import EXAMPLES, SVMSTRUCT, reference
from support.plugins import plugin_for
from support.samples import SAMPLES
from support.tasks import TASKS
from svmstruct_py import InputError, Option, Problem, UsageError, learn, load
from svmstruct_py.data_formats.models.checkpoint_file import read_checkpoint, write_checkpoint
from svmstruct_py.learners.svm import coordinate, n_slack

STORED = sorted((Path(__file__).parents[1] / "checkpoints" / "format-1").glob("*"))
SPLITTER = EXAMPLES / "compounds" / "splitter.py"
CHEAP_BYTES = n_slack.CHEAP_BYTES
TIGHT = {"gap": 1e-4}
RUNS = {
    "n-slack": ("conll", {"gap": 0.01}),
    "1-slack": ("svmhmm", {"solver": "1-slack", **TIGHT}),
    "factored": ("svmhmm", {"solver": "factored", "c": 100, **TIGHT}),
    "squared": ("svmhmm", {"squared_slacks": True, "c": 30, **TIGHT}),
    "kernel": ("svmhmm", {"kernel": "rbf", **TIGHT}),
    "kernel-1-slack": ("binary", {"kernel": "rbf", "loss": "f1", "epsilon": 0.1, "c": 1000}),
    "coordinate": ("binary", {"c": 30, "gap": 1e-6}),
    "free-bias": ("regression", {"kernel": "rbf", "gap": 1e-6}),
    "handover": ("multiclass", {"c": 1e10, **TIGHT}),
    "hard": ("conll", {"c": float("inf")}),
    "crf": ("conll", {"method": "crf", **TIGHT}),
    "labels": ("multilabel", {"loss": "macro-f1", "epsilon": 0.01}),
    "latent": ("coreference", {"c": 10, **TIGHT}),
    "bags": ("bags", {"kernel": "rbf", "c": 3, **TIGHT}),
    "parse": ("trees", TIGHT),
    "align": ("fasta", {}),
}


@pytest.fixture(autouse=True)
def short_iterations(monkeypatch):
    """A small problem would otherwise get hundreds of passes in each."""
    monkeypatch.setattr(n_slack, "CHEAP_BYTES", 50_000)
    monkeypatch.setattr(coordinate, "CHEAP_FEATURES", 20_000)


class Crash(Exception):
    pass


def run(write, name, crash_after=None, **options):
    task, steps = TASKS[name], itertools.count(1)

    def progress(_):
        if next(steps) == crash_after:
            raise Crash

    return learn(write("train", task.train), task.problem, progress=progress, threads=1, **options)


def assert_same_optimum(one, other):
    one, other = one.certificate, other.certificate
    assert one.converged
    assert other.converged
    assert max(one.dual, other.dual) <= min(one.primal, other.primal) * (1 + 1e-9)


@pytest.mark.parametrize("case", RUNS)
def test_a_broken_run_resumes_to_the_same_optimum(case, write):
    name, options = RUNS[case]
    unbroken = run(write, name, **options)
    steps, saving = len(unbroken.trace), {"checkpoint": "saved", "checkpoint_every": 0}
    assert steps >= 2
    with pytest.raises(Crash):
        run(write, name, crash_after=max(2 * steps // 3, 1), **saving, **options)
    resumed = run(write, name, **saving, **options)
    assert_same_optimum(resumed, unbroken)
    assert resumed.resumed_from_iteration >= 2 * steps // 3
    if case != "labels":
        assert resumed.trace[0].iteration == resumed.resumed_from_iteration + 1
        assert resumed.trace[0].dual > unbroken.trace[0].dual or case in ("latent", "bags")
    again = run(write, name, **saving, **options)
    assert again.resumed_from_iteration == resumed.certificate.iterations
    assert again.certificate == pytest.approx(resumed.certificate)
    assert again.w == pytest.approx(resumed.w)


@pytest.mark.parametrize("options", [{}, {"kernel": "rbf"}], ids=["linear", "kernel"])
def test_a_resumed_perceptron_ends_as_an_unbroken_one(options, write):
    options = options | {"method": "perceptron", "max_iterations": 6}
    run(write, "svmhmm", **options | {"max_iterations": 3}, checkpoint="saved")
    resumed = run(write, "svmhmm", **options, checkpoint="saved")
    assert [step.iteration for step in resumed.trace] == [4, 5, 6]
    assert np.array_equal(resumed.w, run(write, "svmhmm", **options).w)


@pytest.mark.parametrize("case", ["n-slack", "labels", "latent", "crf", "hard"])
def test_a_finished_run_goes_on_under_a_tighter_rule(case, write):
    name, options = RUNS[case]
    options = {key: value for key, value in options.items() if key not in ("gap", "epsilon")}
    loose = run(write, name, **options, gap=0.3, checkpoint="saved")
    tight = run(write, name, **options, gap=0.002, checkpoint="saved", seed=1)
    assert tight.resumed_from_iteration == loose.certificate.iterations
    assert tight.certificate.primal - tight.certificate.dual <= 0.002 * tight.certificate.primal
    if case != "latent":
        assert_same_optimum(tight, run(write, name, **options, gap=0.002))


def test_transduction_resumes(write):
    arguments = write("train", SAMPLES["unlabelled"]), "binary"
    whole = learn(*arguments, unlabelled="0", checkpoint="saved")
    again = learn(*arguments, unlabelled="0", checkpoint="saved")
    assert (len(again.trace), again.certificate) == (0, whole.certificate)
    assert np.array_equal(again.w, whole.w)


def test_a_killed_process_resumes_without_searching_again(cli, write, monkeypatch):
    """The plug-in counts its searches in a file, and waits there to be killed."""
    monkeypatch.setattr(n_slack, "CHEAP_BYTES", CHEAP_BYTES)  # as in that process
    write(
        "counting.py",
        f"import os, sys, time\nsys.path.append({str(SPLITTER.parent)!r})\nimport splitter\n"
        "base = next(c for c in vars(splitter).values() if isinstance(c, type) and "
        "c.__module__ == 'splitter')\n"
        "class Counting(base):\n"
        "    def loss(self, y, candidate):\n"
        "        with open('calls', 'ab') as file:\n"
        "            file.write(b'.')\n"
        "            if file.tell() > int(os.environ.get('LIMIT', 10**9)):\n"
        "                open('waiting', 'w').close()\n"
        "                time.sleep(100)\n"
        "        return super().loss(y, candidate)\n",
    )
    command = ["learn", "--problem", "counting.py", "--gap", "1e-5", "--report", "report"]
    command += [SPLITTER.with_name("train.txt"), "model"]

    def calls_of(*more):
        Path("calls").unlink(missing_ok=True)
        cli(*command, *more)
        return Path("calls").stat().st_size, json.loads(Path("report").read_text())

    n_calls, whole = calls_of()
    saving = ["--checkpoint", "saved", "--checkpoint-every", "0"]
    Path("calls").unlink()
    limit = ["env", f"LIMIT={n_calls * 4 // 5}"]
    with subprocess.Popen([*limit, *SVMSTRUCT, *command, *saving, "-q"]) as process:
        while not Path("waiting").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGKILL)
    n_more, resumed = calls_of(*saving, "--threads", "1")
    assert 0 < resumed["resumed_from_iteration"] == resumed["trace"][0]["iteration"] - 1
    assert n_more < 0.7 * n_calls
    assert resumed["primal"] == pytest.approx(whole["primal"], rel=1e-5)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (["-c", "7"], "with -c 5, and this run has -c 7"),
        (["--rescaling", "slack"], "with --rescaling margin, and this run has --rescaling slack"),
        (["--squared-slacks"], "with no --squared-slacks, and this run has --squared-slacks"),
        (["--loss", "zero-one"], "with no --loss, and this run has --loss zero-one"),
        (["--method", "crf"], "with --method svm, and this run has --method crf"),
        (["--template", "other"], "for another --template file"),
        (["-c", "cv"], "this run has"),
    ],
)
def test_a_checkpoint_for_another_objective_is_refused_and_kept(change, words, cli, write):
    write("train", TASKS["conll"].train)
    write("words", "U:%x[0,0]\nB\n")
    write("other", "U:%x[1,0]\nB\n")
    command = ["learn", "--checkpoint", "saved", "-c", "5", "--template", "words", "train", "model"]
    cli(*command, "--max-iterations", 1)
    before = Path("saved").read_bytes()
    assert words in cli(*command, *change, status=1).stderr
    assert Path("saved").read_bytes() == before


@pytest.mark.parametrize(
    ("case", "limit", "chosen", "other"),
    [("n-slack", 2, "n-slack", "1-slack"), ("handover", None, "1-slack", "n-slack")],
)
def test_a_run_may_name_the_solver_that_the_default_chose(case, limit, chosen, other, write):
    name, options = RUNS[case][0], RUNS[case][1] | {"checkpoint": "saved"}
    first = run(write, name, max_iterations=limit, **options)
    assert first.training["solver"] == chosen
    with pytest.raises(InputError, match=f"this run has solver='{other}'"):
        run(write, name, solver=other, **options)
    for solver in (chosen, None):
        resumed = run(write, name, solver=solver, **options)
        assert resumed.resumed_from_iteration >= first.certificate.iterations
        assert resumed.certificate.converged


def test_a_run_may_name_the_default_folds_and_measure(cli, write):
    train = write("train", TASKS["binary"].train)
    command = ["learn", "-c", "cv", "--c-values", 1, "--checkpoint", "saved", train, "model"]
    cli(*command)
    assert "Resuming" in cli(*command, "--folds", 5, "--measure", "accuracy").stderr
    assert "made with --folds 5," in cli(*command, "--folds", 4, status=1).stderr
    assert "with --measure accuracy," in cli(*command, "--measure", "f1", status=1).stderr


def test_the_data_is_known_by_its_content(cli, write):
    text = TASKS["multiclass"].train
    cli("learn", "--checkpoint", "saved", write("train", text), "model")
    moved = write("moved.gz", gzip.compress(text.encode()))
    assert "Resuming" in cli("learn", "--checkpoint", "saved", moved, "model").stderr
    edited = write("train", text[:-2] + str((int(text[-2]) + 1) % 10) + "\n")
    message = cli("learn", "--checkpoint", "saved", edited, "model", status=1).stderr
    assert "saved: the checkpoint was made for other data" in message


def test_examples_in_memory_are_known_by_their_values(write):
    examples = [(np.array([1.0, k % 3]), k % 3) for k in range(9)]
    learn(examples, "multiclass", checkpoint="saved")
    copied = ((x.copy(), y) for x, y in examples)
    assert learn(copied, "multiclass", checkpoint="saved").resumed_from_iteration
    examples[4][0][1] += 1e-9
    with pytest.raises(InputError, match="other data"):
        learn(examples, "multiclass", checkpoint="saved")


def test_no_other_file_is_taken_for_a_checkpoint(cli, write):
    train = write("train", TASKS["multiclass"].train)
    cli("learn", "--checkpoint", write("saved", ""), train, "model")
    cut = write("cut", Path("saved").read_bytes()[:-9])
    for path, words in (
        (train, "the same file"),
        ("model", "not a checkpoint"),
        (cut, "truncated"),
    ):
        before = Path(path).read_bytes()
        assert words in cli("learn", "--checkpoint", path, train, "new", status=1).stderr
        assert Path(path).read_bytes() == before
    assert "not a model" in cli("classify", train, "saved", status=1).stderr
    assert "regular file" in cli("learn", "--checkpoint", "-", train, "new", status=2).stderr


def leaves(state):
    for key, value in state.items():
        yield from leaves(value) if isinstance(value, dict) else [(state, key)]


@pytest.mark.parametrize("case", ["n-slack", "1-slack", "factored", "coordinate", "crf"])
def test_a_wrong_value_under_a_right_checksum_is_harmless(case, write):
    options = RUNS[case][1] | {"checkpoint": "saved", "max_iterations": 1}
    name = "binary" if case == "coordinate" else "svmhmm"
    run(write, name, **options)
    document, n_refused = read_checkpoint("saved"), 0
    for owner, key in list(leaves(document["states"])):
        right = owner[key]
        wrongs = [right[1:], right - 1, right + 10**6] if isinstance(right, np.ndarray) else []
        if key == "atoms":
            wrongs.append(right + np.array([0, 0, 2**30]))
        for owner[key] in ["text", *wrongs]:
            write_checkpoint("saved", document)
            try:
                run(write, name, **options | {"max_iterations": 2})
            except InputError:
                n_refused += 1
        owner[key] = right
    assert n_refused >= 5


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_stored_checkpoint_resumes(folder, cli):
    """Every later release must resume these. Never write them again."""
    flags = [*(folder / "flags").read_text().split(), "--report", "report", folder / "train"]
    cli("learn", *flags, "fresh")
    cli("learn", "--checkpoint", shutil.copy(folder / "checkpoint", "saved"), *flags, "model")
    assert json.loads(Path("report").read_text())["resumed_from_iteration"] >= 2
    assert_same_optimum(load("model"), load("fresh"))


@pytest.mark.parametrize("case", ["n-slack", "1-slack", "coordinate", "crf", "labels", "parse"])
def test_a_start_near_an_earlier_model_reaches_the_new_optimum(case, write):
    name, options = RUNS[case]
    learn(write("few", TASKS[name].test), TASKS[name].problem, **options).save("earlier")
    assert_same_optimum(run(write, name, init="earlier", **options), run(write, name, **options))


@pytest.mark.parametrize("case", ["n-slack", "1-slack", "coordinate", "crf", "labels"])
def test_one_iteration_from_a_model_is_as_good_as_that_model(case, write):
    name, options = RUNS[case]
    best = run(write, name, **options)
    cold, warm = (run(write, name, max_iterations=1, init=m, **options) for m in (None, best))
    assert warm.certificate.primal <= best.certificate.primal * (1 + 1e-9) < cold.certificate.primal


def test_a_perceptron_goes_on_from_its_weights(write):
    earlier = run(write, "conll", method="perceptron")
    warm = run(write, "conll", method="perceptron", init=earlier)
    assert warm.trace[0].mistakes < earlier.trace[0].mistakes / 4


def test_a_resumed_run_does_not_claim_to_start_from_the_model(cli, write):
    cli("learn", train := write("train", TASKS["binary"].train), "earlier")
    command = ["learn", "--init", "earlier", "--checkpoint", "saved", train, "model"]
    assert ["Start:" in cli(*command).stderr for _ in range(2)] == [True, False]


def test_init_is_refused_where_it_cannot_work(write):
    earlier = run(write, "svmhmm")
    for options in ({"kernel": "rbf"}, {"solver": "factored"}, {"method": "generative"}):
        with pytest.raises(UsageError, match=r"\binit\b"):
            run(write, "svmhmm", init=earlier, **options)


@pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
@pytest.mark.parametrize("ticks", [1, 40, 160])
def test_a_run_out_of_time_has_its_best_weights_and_true_bounds(solver, ticks, monkeypatch):
    """The clock ticks once whenever it is read."""
    rng = np.random.default_rng(0)
    truth = reference.Classes(4, 1 - np.eye(3))
    examples = [(rng.normal(size=4), int(rng.integers(3))) for _ in range(12)]
    constraints, c = reference.all_constraints(truth, examples), 1e4
    monkeypatch.setattr(time, "perf_counter", itertools.count().__next__)
    model = learn(examples, plugin_for(truth), c=c, gap=1e-15, solver=solver, max_time=ticks)
    found, price = model.certificate, c / len(examples)
    assert not found.converged
    assert found.primal == pytest.approx(reference.primal(model.w, constraints, price, False))
    assert found.primal == pytest.approx(min(step.primal for step in model.trace))
    best = reference.solve(constraints, price, False)
    assert found.dual <= reference.primal(best, constraints, price, False) * (1 + 1e-9)


@pytest.mark.parametrize("case", ["crf", "labels", "latent", "kernel", "free-bias", "factored"])
def test_every_learner_stops_in_time_and_can_resume(case, write, caplog):
    name, options = RUNS[case]
    model = run(write, name, max_time=1e-9, checkpoint="saved", **options)
    assert model.certificate.iterations == max(len(model.certificates), 1)
    assert not model.certificate.converged
    assert "max_time" in caplog.text
    assert run(write, name, checkpoint="saved", **options).certificate.converged


def test_a_warning_names_the_limit_that_ended_the_run(write, caplog):
    run(write, "conll", max_time=3600, max_iterations=1)
    assert "max_iterations" in caplog.text
    run(write, "conll", method="perceptron", max_time=3600, max_iterations=1)
    assert "max_time" not in caplog.text
    run(write, "conll", method="perceptron", max_time=1e-9)
    assert "max_time ended the run after pass 1 of 15" in caplog.text


def test_options_may_be_numpys_numbers(write):
    options = {"gap": np.float32(0.1), "max_iterations": np.int64(99), "folds": np.int64(2)}
    options |= {"c": "cv", "c_values": np.ones(1), "checkpoint": "saved"}
    run(write, "binary", **options)
    assert run(write, "binary", **options).resumed_from_iteration


def test_a_plug_in_keeps_its_own_option_of_a_later_name():
    class Own(Problem):
        options = (Option("folds", 0), Option("init", "zero"))
        size_psi = 1

        def psi(self, x, y):
            return {0: y}

        def loss(self, y, candidate):
            return y != candidate

        def find_most_violated_constraint(self, x, y, w):
            return 0

    model = learn([(0, 1)], Own, folds=1, init="one")
    assert model.problem.settings == {"folds": 1, "init": "one"}
