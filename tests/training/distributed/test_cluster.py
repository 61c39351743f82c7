"""Runs on one real cluster of two workers, against the same commands with none."""

import json
import shutil
import socket
import subprocess
import sys
import time
import tracemalloc
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import svmstruct_py
from experiments.distributed_cluster import Loopback
from support import EXAMPLES, SVMSTRUCT, allow_interrupts
from support.signs import sign_problem
from svmstruct_py import Constraint, Problem, load
from svmstruct_py.training.distributed import connection

distributed = pytest.importorskip("distributed")

SPLITTER = EXAMPLES / "compounds/splitter.py"
RECIPES, SHAPES = EXAMPLES / "recipes/train.conll", EXAMPLES / "shapes/train.dat"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Loopback(tmp_path_factory.mktemp("dask"), 2) as cluster:
        yield cluster


@pytest.fixture
def learn(cli):
    def learn(*arguments):
        told = cli("learn", "--report", "report", *arguments, "model").stderr.splitlines()
        report = json.loads(Path("report").read_text())
        return report | {"data": [line for line in told if line.startswith("Data:")]}

    return learn


def label_sets(n_labels):
    rng, lines = np.random.default_rng(0), []
    for number in range(40):
        # The last labels occur only in the second shard.
        labels = sorted(set(rng.integers(1, n_labels + 1 - 2 * (number < 25), 2).tolist()))
        features = " ".join(f"{k}:{(k in labels) + rng.normal(0, 0.4):.2f}" for k in range(1, 7))
        lines.append(f"{','.join(map(str, labels))} {features}\n")
    return "".join(lines)


def assert_one_optimum(alone, shared):
    assert (shared["data"], shared["c"]) == (alone["data"], alone["c"])
    assert shared["certificate"] == alone["certificate"]
    assert max(alone["dual"], shared["dual"]) <= min(alone["primal"], shared["primal"]) * (1 + 1e-9)
    assert shared["converged"]


@pytest.mark.parametrize(
    ("train", "flags"),
    [
        ("recipes/train.conll", "--min-count 3"),
        ("sentences/train.mrg", "--min-count 2 --parent-annotation"),
        ("shapes/train.dat", "--squared-slacks --rescaling slack"),
        ("shapes/train.dat", "--kernel rbf --low-rank 8"),
        ("pumps/train.dat", "--problem binary"),
        ("pumps/train.dat", "--problem regression --bias none"),
        ("search/train.dat", "--problem rank"),
        ("keyrings/train.dat", "--problem bags --gap 0.1"),
        ("peptides/train.fasta", ""),
        ("stories/train.conll", ""),
        ("contacts/train.pairs", "--search greedy --gap 0.2"),
        ("compounds/train.txt", f"--problem {SPLITTER} --gap 0.1"),
        (None, "--pairs tree --loss f1"),
    ],
)
def test_the_optimum_and_the_predictions_are_one_machines(cluster, learn, cli, write, train, flags):
    train = EXAMPLES / train if train else write("sets", label_sets(6))
    alone, shared = learn(*flags.split(), train), learn(*flags.split(), *cluster.flags, train)
    assert_one_optimum(alone, shared)
    assert (alone["workers"], shared["workers"]) == (1, 2)
    assert shared["worker_bytes"] > shared["rounds"] > shared["iterations"]

    problem = flags.split()[:2] if str(SPLITTER) in flags else []
    expected = cli("classify", *problem, train, "model").stdout
    assert cli("classify", *problem, *cluster.flags, train, "model").stdout == expected


def test_the_primal_is_that_of_the_saved_weights(cluster):
    options = {"scheduler": cluster.address, "workers": 2, "c": 20, "max_iterations": 2}
    model = svmstruct_py.learn(RECIPES, **options)
    problem, w, slacks = model.problem, model.w, []

    def score(x, y):
        return sum(w[index] * value for index, value in problem.psi(x, y).items())

    for x, y in problem.read_examples(svmstruct_py.Source(RECIPES)):
        worst = problem.find_most_violated_constraint(x, y, w)
        slacks.append(problem.loss(y, worst) + score(x, worst) - score(x, y))
    assert model.certificate.primal == pytest.approx(w @ w / 2 + 20 * np.mean(slacks))


def test_shards_that_each_lack_labels_and_features(cluster, learn, write):
    Path("parts").mkdir()
    texts = ["a 1:1 7:1\na 1:2\n", "", "b 2:1 7:1\nb 2:3 9:1", "c 3:1\nc 3:2 7:-1\n"]
    for number, text in enumerate(texts):
        write(f"parts/{number}.dat", text)
    alone = learn("--min-count", 2, write("whole", "\n".join(texts)))
    assert alone["data"] == ["Data: 6 examples, 3 classes, 4 features"]
    for train in ("parts", "parts/*.dat"):
        assert_one_optimum(alone, learn("--min-count", 2, *cluster.flags, train))


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["", "--method crf"])
def test_graphs_find_their_edges_from_another_folder(cluster, learn, write, flags):
    nodes = [f"{(g + k) % 2} qid:{g} {1 + (g + k) % 2}:{k + 1}" for g in range(8) for k in range(3)]
    write("g.nodes", "\n".join(nodes))
    write("g.edges", "".join(f"qid:{g} 1 2\nqid:{g} 2 3\n" for g in range(8)))
    flags = ["--problem", "graph", *flags.split(), "g.nodes"]
    assert_one_optimum(learn(*flags), learn(*cluster.flags, *flags))


def test_a_batch_keeps_the_sequences_of_two_files_apart(cluster, cli, write):
    cli("learn", "--problem", "sequence", write("train", "1 qid:1 1:1\n2 qid:1 2:1\n"), "model")
    Path("parts").mkdir()
    for name in "abc":
        write(f"parts/{name}", "1 qid:1 1:1\n2 qid:1 2:1\n")
    write("parts/README", "Three files.\n")
    found = cli("classify", "--n-best", 1, *cluster.flags, "parts", "model").stdout
    assert found == 3 * cli("classify", "--n-best", 1, "parts/a", "model").stdout


def test_a_folder_of_trees_may_have_a_readme(cluster, learn, write):
    Path("trees").mkdir()
    shutil.copy(EXAMPLES / "sentences/train.mrg", "trees")
    write("trees/README", "Some trees.\n")
    assert_one_optimum(learn("trees"), learn(*cluster.flags, "trees"))


def test_examples_in_memory_and_constraints_that_count_once(cluster):
    class Sign(Problem):
        size_psi = 2

        def psi(self, x, y):
            return np.multiply(x, y / 2)

        def loss(self, y, candidate):
            return float(y != candidate)

        def find_most_violated_constraint(self, x, y, w):
            return -y if y * (w @ x) < 1 else y

        def initial_constraints(self, examples):
            return [Constraint({1: -1.0}, 1.0)]

    examples = [((1.0, 1.0), 1), ((0.5, 2.0), 1), ((-1.0, -1.0), -1), ((0.2, -1.0), -1)]
    alone = svmstruct_py.learn(examples, Sign, c=2, gap=1e-5)
    shared = svmstruct_py.learn(examples, Sign, c=2, gap=1e-4, scheduler=cluster.address, workers=2)
    assert shared.certificate.primal == pytest.approx(alone.certificate.primal, rel=2e-4)


@pytest.mark.slow
def test_bounds_on_weights_give_one_machines_optimum(cluster):
    class Bounded(Problem):
        size_psi = 3

        def psi(self, x, y):
            return np.multiply(x, y / 2)

        def loss(self, y, candidate):
            return float(y != candidate)

        def find_most_violated_constraint(self, x, y, w):
            assert w[1] <= 0.1
            assert w[2] >= 0.5
            return -y if y * (w @ x) < 1 else y

        def weight_bounds(self):
            return [-np.inf, -np.inf, 0.5], [np.inf, 0.1, np.inf]

    examples = [((1, 1, 0), 1), ((0.5, 2, 0), 1), ((-1, -1, 0), -1), ((0.2, -1, 0), -1)]
    alone = svmstruct_py.learn(examples, Bounded, c=2, gap=1e-5)
    options = {"scheduler": cluster.address, "workers": 2}
    shared = svmstruct_py.learn(examples, Bounded, c=2, gap=1e-4, **options)
    assert shared.certificate.converged
    assert shared.certificate.dual <= alone.certificate.primal
    assert shared.certificate.primal == pytest.approx(alone.certificate.primal, rel=2e-4)


def test_a_plugin_keeps_its_signs_and_is_held_to_its_predictions(cluster):
    class Kept(sign_problem()):
        def initial_constraints(self, examples):
            return [Constraint({1: -1.0}, 0)]

    class Blind(Kept):
        def find_most_violated_constraint(self, x, y, w):
            return -y if y * (w @ x) < 1 and y > 0 else y

    examples = [((1.0, 1.0), 1), ((0.5, 2.0), 1), ((-1.0, -1.0), -1), ((0.2, -1.0), -1)]
    where = {"scheduler": cluster.address, "workers": 2}
    shared = svmstruct_py.learn(examples, Kept, c=20, gap=1e-4, **where)
    assert shared.certificate.converged
    assert shared.w[1] <= 0
    assert shared.certificate.primal == pytest.approx(1.5**2 / 2 + 5 * (0.25 + 1.3), rel=2e-4)
    with pytest.raises(svmstruct_py.Error, match=r"missed .* example 4: .*classify"):
        svmstruct_py.learn(examples, Blind, c=20, **where)


def test_a_checkpoint_goes_on_with_another_number_of_workers(cluster, learn, cli):
    flags = ["--min-count", 3, "--checkpoint", "run", RECIPES]
    first = learn(*cluster.flags, "--max-iterations", 4, *flags)
    second = learn("--scheduler", cluster.address, "--workers", 1, *flags)
    assert (first["converged"], second["resumed_from_iteration"]) == (False, 4)
    assert second["trace"][0]["dual"] >= first["dual"]
    assert_one_optimum(learn("--min-count", 3, RECIPES), second)
    assert "made with --workers or --scheduler" in cli("learn", *flags, "model", status=1).stderr


@pytest.mark.parametrize("flags", ["", "--method crf"])
def test_folds_give_the_same_table(cluster, learn, flags):
    flags = [*flags.split(), "-c", "cv", "--folds", 3, "--c-values", "30,30000", SHAPES]
    alone, shared = learn(*flags), learn(*cluster.flags, *flags)
    assert shared["tuning"] == alone["tuning"]
    assert_one_optimum(alone, shared)


def test_labels_give_the_same_model_and_are_kept_in_a_checkpoint(cluster, learn, write):
    flags = ["--loss", "macro-f1", write("sets", label_sets(4))]
    learn("--calibration-folds", "0", *flags)  # which a cluster leaves out
    expected = load("model").w
    for is_resumed in (False, True):
        report = learn(*cluster.flags, "--checkpoint", "run", *flags)
        assert bool(report["resumed_from_iteration"]) == is_resumed
        assert np.array_equal(load("model").w, expected)


def test_an_error_keeps_its_file_and_line(cluster, cli, write):
    lines = SHAPES.read_text().splitlines(keepends=True) * 8
    lines[400] = "1 3:x\n"
    write("a.dat", SHAPES.read_text())
    write("b.dat", "".join(lines))
    cli("learn", SHAPES, "model")
    for command in (["learn", "--problem", "multiclass"], ["classify"]):
        for train in ("b.dat", "?.dat"):
            told = cli(*command, *cluster.flags, train, "model", status=1).stderr
            assert 'b.dat:401: feature 3 has the value "x"' in told


def test_a_plug_in_that_cannot_merge_is_told_of_the_hook(cluster, cli, write):
    plugin = write("old.py", SPLITTER.read_text().replace("merge_states", "take"))
    train = EXAMPLES / "compounds/train.txt"
    told = cli("learn", "--problem", plugin, *cluster.flags, train, "model", status=1).stderr
    assert "lacks the hook merge_states" in told


@pytest.mark.parametrize("problem", ["rank", "sequence", "cluster"])
def test_two_files_may_have_the_same_qids(problem, cluster, learn, cli, write):
    text = "1 qid:1 1:1\n2 qid:1 2:1\n"
    text = "1 a b qid:1 1:1\n0 a c qid:1 2:1\n" if problem == "cluster" else text
    Path("parts").mkdir()
    for name in "ab":
        write(f"parts/{name}", text)
    alone = learn("--problem", problem, write("whole", text + text.replace("qid:1", "qid:2")))
    for flags in ([], cluster.flags):
        assert_one_optimum(alone, learn("--problem", problem, *flags, "parts"))
    measures = set()
    for test in ("whole", "parts"):
        cli("classify", test, "model", "out")
        measures.add(cli("evaluate", "--json", "--model", "model", test, "out").stdout)
    assert len(measures) == 1


def test_a_query_in_two_shards_is_refused(cluster, cli, write):
    train = write("train", "1 qid:1 1:1\n2 qid:2 1:2\n1 qid:3 1:1\n2 qid:1 1:3\n")
    told = cli("learn", "--problem", "rank", *cluster.flags, train, "model", status=1).stderr
    assert "two shards have lines with qid 1" in told


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="needs /proc")
def test_files_that_the_workers_lack(cluster, cli, write):
    """This path leads into each process's own folder."""
    write("train", SHAPES.read_text())
    told = cli("learn", *cluster.flags, "/proc/self/cwd/train", "model", status=1).stderr
    assert "a worker cannot find /proc/self/cwd/train" in told
    flags = ["--problem", f"/proc/self/cwd/{write('plugin.py', SPLITTER.read_text())}", "train"]
    assert "a worker lacks it" in cli("learn", *cluster.flags, *flags, "model", status=1).stderr
    (cluster.folder / "plugin.py").write_text(SPLITTER.read_text() + "# mended\n")
    assert "another version" in cli("learn", *cluster.flags, *flags, "model", status=1).stderr


def test_a_scheduler_with_another_version_is_refused(cluster, cli, monkeypatch):
    monkeypatch.setattr(svmstruct_py.core.version, "__version__", "0.0.0")
    told = cli("learn", *cluster.flags, RECIPES, "model", status=1).stderr
    assert f"the scheduler at {cluster.address} has svmstruct-py {svmstruct_py.__version__}" in told
    assert "but this machine has 0.0.0" in told


def test_a_worker_with_another_version_is_refused(cluster, cli):
    def set_version(version):
        svmstruct_py.core.version.__version__ = version

    with distributed.Client(cluster.address) as client:
        client.wait_for_workers(2)
        client.run(set_version, "0.0.0", workers=[worker := min(client.nthreads())])
        try:
            told = cli("learn", *cluster.flags, RECIPES, "model", status=1).stderr
        finally:
            client.run(set_version, svmstruct_py.__version__)
    assert f"the worker at {worker} has svmstruct-py 0.0.0, but" in told


def test_the_driver_neither_holds_nor_is_sent_the_examples(cluster, write):
    text, peaks, sizes = RECIPES.read_text() + "\n", [], []
    options = {"scheduler": cluster.address, "workers": 2, "min_count": 1, "max_iterations": 1}
    for copies in (1, 200, 400):
        write("train", copies * text)
        tracemalloc.start()
        traffic = svmstruct_py.learn("train", "sequence", **options).traffic
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        sizes.append(traffic["bytes"])
    assert peaks[2] - peaks[1] < 200 * len(text) / 4
    assert sizes[2] < 1.2 * sizes[1]


def test_each_worker_makes_half_of_a_plug_ins_searches(cluster, learn, write):
    counting = f"""
class Counting(Splitter):
    def find_most_violated_constraint(self, x, y, w):
        with open({str(Path("searches").absolute())!r}, "a") as file:
            print(__import__("os").getpid(), x, file=file)
        return super().find_most_violated_constraint(x, y, w)
"""
    plugin = write("plugin.py", SPLITTER.read_text() + counting)
    train = EXAMPLES / "compounds/train.txt"
    report = learn("--problem", plugin, *cluster.flags, "--max-iterations", 2, train)
    searches = [tuple(line.split()) for line in Path("searches").read_text().splitlines()]
    shares = Counter(int(process) for process, _ in set(searches))
    assert shares.keys() == {worker.pid for worker in cluster.workers}
    assert max(shares.values()) <= min(shares.values()) + 1
    # One to set the scale, two first passes, one an iteration, and one to certify the result.
    assert max(Counter(word for _, word in searches).values()) <= 4 + report["iterations"]


def test_a_killed_workers_shard_is_built_again(cluster, learn, caplog):
    def kill(step):
        if step.iteration == 3:
            cluster.kill_worker()
            cluster.add_worker()

    options = {"scheduler": cluster.address, "workers": 2, "min_count": 3, "progress": kill}
    found, alone = (
        svmstruct_py.learn(RECIPES, **options).certificate,
        learn("--min-count", 3, "--gap", 1e-5, RECIPES),
    )
    assert "lost the worker" in caplog.text
    assert found.converged
    assert found.iterations > 3
    assert found.dual <= alone["primal"] <= found.primal <= 1.0102 * alone["primal"]


@pytest.mark.parametrize("listens", [False, True])
def test_an_unreachable_scheduler(cli, monkeypatch, listens):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.3)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if listens:
            held.listen()
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        told = cli("learn", "--scheduler", address, RECIPES, "model", status=1).stderr
    assert f"cannot reach a Dask scheduler at {address}" in told


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--loss f1", "over the whole sample"),
        ("--bias free", "--bias free ties"),
        ("--kernel rbf", "the kernel compares"),
        ("-c inf", "-c inf"),
        ("--method perceptron", "--method perceptron"),
    ],
)
def test_what_has_no_shards_is_refused(cli, flags, reason):
    flags = ["--problem", "binary", "--workers", 2, *flags.split()]
    assert reason in cli("learn", *flags, EXAMPLES / "pumps/train.dat", "model", status=2).stderr


def test_a_script_needs_no_main_guard_and_a_local_worker_is_started_again(write):
    script = f"""
import multiprocessing, svmstruct_py
print("begun")
def kill(step):
    if step.iteration == 2:
        multiprocessing.active_children()[0].kill()
print(svmstruct_py.learn({str(SHAPES)!r}, gap=1e-5, workers=1, progress=kill).certificate.converged)
"""
    command = [sys.executable, write("script.py", script)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["begun", "True"]
    assert "lost the worker" in done.stderr


@pytest.mark.parametrize("number", [2, 1], ids=["Ctrl-C", "hang-up"])
def test_a_local_cluster_is_private_quiet_and_ends_with_its_driver(number, write):
    import psutil

    command = [*SVMSTRUCT, "learn", "--workers", "2", "--gap", "1e-15", RECIPES, "model"]
    pipes = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, preexec_fn=allow_interrupts, **pipes) as driver:
        try:
            assert any(line.startswith("iteration 1:") for line in driver.stderr)
            family = [parent := psutil.Process(driver.pid), *parent.children(recursive=True)]
            sockets = [each for process in family for each in process.net_connections()]
            for process in family:  # as a terminal does
                process.send_signal(number)
            told = driver.stderr.read()
        finally:
            if driver.poll() is None:
                time.sleep(1)
                driver.kill()
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    assert driver.returncode == 128 + number
    assert all(line.startswith("iteration") for line in told.splitlines()), told
    left = psutil.wait_procs(family[1:], timeout=1)[1]
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in left)
    assert not Path("model").exists()
