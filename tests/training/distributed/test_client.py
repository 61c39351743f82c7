"""Runs on a caller's own Dask client, whose workers are threads of this process."""

import asyncio
import itertools
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import svmstruct_py
from support import EXAMPLES
from support.signs import sign_problem
from svmstruct_py import ClusterError, Constraint
from svmstruct_py.learners.svm import weights_in_use
from svmstruct_py.training.distributed import cluster, connection, host, shard

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")

RECIPES, SHAPES = EXAMPLES / "recipes/train.conll", EXAMPLES / "shapes/train.dat"
POINTS = [((1.0, 1.0), 1), ((0.5, 2.0), 1), ((-1.0, -1.0), -1), ((0.2, -1.0), -1)]
slow = pytest.mark.slow


@contextmanager
def threads(n_workers, protocol="tcp", **options):
    private = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            processes=False,
            protocol=protocol,
            host="127.0.0.1",
            dashboard_address=None,
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs=private | options,
            memory_limit=0,
        ) as own,
        distributed.Client(own, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client():
    with threads(3) as client:
        yield client


def assert_one_optimum(alone, shared):
    alone, shared = alone.certificate, shared.certificate
    assert (shared.c, shared.kind, shared.converged) == (alone.c, alone.kind, True)
    assert max(alone.dual, shared.dual) <= min(alone.primal, shared.primal) * (1 + 1e-9)


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def pause(client, workers):
    def pause(dask_worker):
        dask_worker.status = distributed.core.Status.paused

    client.run(pause, workers=workers)
    scheduler = client.cluster.scheduler
    eventually(lambda: not {each.address for each in scheduler.running} & {*workers})


Sign = sign_problem()


def test_the_callers_client_is_used_and_left_as_it_was(client):
    with distributed.Client(client.scheduler.address) as own:
        shared = svmstruct_py.learn(SHAPES, workers=2)
        assert distributed.Client.current() is own
        assert own.submit(abs, -1).result() == 1
        assert any("Host" in str(each) for each in client.cluster.scheduler.transition_log)
        eventually(lambda: not any(w.state.actors for w in client.cluster.workers.values()))
    assert shared.traffic["workers"] == 2
    assert_one_optimum(svmstruct_py.learn(SHAPES), shared)


@slow
def test_another_scheduler_than_that_of_the_current_client(client):
    with threads(0) as other, distributed.Client(other.scheduler.address) as own:
        for scheduler in (client, client.scheduler.address):
            model = svmstruct_py.learn(POINTS, Sign, scheduler=scheduler, max_iterations=1)
            assert model.traffic["workers"] == 3
        assert distributed.Client.current() is own
    with pytest.raises(svmstruct_py.Error, match="a Client that is open"):
        svmstruct_py.learn(SHAPES, scheduler=own)


@pytest.mark.parametrize(
    ("train", "options"),
    [
        (RECIPES, {"method": "crf", "support": "seen", "min_count": 2}),
        (SHAPES, {"solver": "1-slack", "gap": 0.1}),
        *(
            pytest.param(EXAMPLES / name, options, marks=slow)
            for name, options in [
                ("recipes/train.conll", {"method": "crf", "l1": 0.1, "min_count": 2}),
                ("sentences/train.mrg", {"method": "crf", "min_count": 2}),
                ("shapes/train.dat", {"method": "crf"}),
                ("pumps/train.dat", {"method": "crf", "problem": "binary"}),
                ("peptides/train.fasta", {"solver": "1-slack"}),
                ("errands/train.conllu", {"problem": "dependency"}),
                ("errands/train.conllu", {"problem": "dependency", "method": "crf"}),
                ("keyrings/train.dat", {"problem": "bags", "solver": "1-slack", "gap": 0.1}),
            ]
        ),
    ],
)
def test_each_learner_reaches_one_machines_optimum(client, train, options):
    shared = svmstruct_py.learn(train, scheduler=client, **options)
    alone = svmstruct_py.learn(train, threads=1, **options)
    assert_one_optimum(alone, shared)
    assert shared.traffic["rounds"] >= shared.certificate.iterations
    if options.get("support"):
        assert np.array_equal(np.sort(shared.w) != 0, np.sort(alone.w) != 0)
        assert shared.certificate.primal == pytest.approx(alone.certificate.primal, rel=1e-6)


@slow
def test_one_slack_keeps_hard_constraints(client):
    class Kept(Sign):
        def initial_constraints(self, examples):
            return [Constraint({1: -1.0}, 0)]

    model = svmstruct_py.learn(POINTS, Kept, c=20, gap=1e-4, solver="1-slack", scheduler=client)
    assert model.w[1] <= 0
    assert model.certificate.primal == pytest.approx(1.5**2 / 2 + 5 * (0.25 + 1.3), rel=2e-4)


@pytest.mark.parametrize("method", ["svm", pytest.param("crf", marks=slow)])
def test_the_driver_sees_no_weights_but_the_last(client, method):
    options = {"scheduler": client, "workers": 2, "gap": 1e-9, "method": method}
    few, more = (svmstruct_py.learn(RECIPES, max_iterations=n, **options) for n in (3, 6))
    growth = {key: more.traffic[key] - few.traffic[key] for key in few.traffic}
    n_new = np.count_nonzero(more.w) - np.count_nonzero(few.w)
    assert growth["bytes"] - 16 * n_new < 3 * 500 < growth["worker_bytes"] / 20


def test_the_driver_sees_no_statistics(client, write):
    """Nearly all the words are too rare to become features."""
    lines = (f"w{number} {'AB'[number % 2]}\n\n" for number in range(3000))
    options = {"scheduler": client, "min_count": 1000, "max_iterations": 1}
    traffic = svmstruct_py.learn(write("train", "".join(lines)), "sequence", **options).traffic
    assert traffic["bytes"] < traffic["fitting_bytes"] / 2


@slow
@pytest.mark.parametrize("rank", [0, 2])
def test_a_worker_may_be_lost_while_the_shards_are_fitted(rank, monkeypatch, caplog):
    merge, count = shard.Shard.merge, itertools.count()
    with threads(3) as client:
        victim = sorted(client.cluster.workers.values(), key=lambda each: each.address)[rank]

        def faulty(self, parts):
            if next(count) == 2:
                client.sync(victim.close, executor_wait=False)
            return merge(self, parts)

        monkeypatch.setattr(shard.Shard, "merge", faulty)
        shared = svmstruct_py.learn(RECIPES, scheduler=client, min_count=3)
    assert "lost the worker" in caplog.text
    assert_one_optimum(svmstruct_py.learn(RECIPES, min_count=3), shared)


@slow
@pytest.mark.parametrize(("setting", "value"), [("SPARSE_FROM", 0), ("SLOTS_A_WEIGHT", 2)])
def test_working_sets_may_be_sparse_or_give_their_slots_up(client, monkeypatch, setting, value):
    alone = svmstruct_py.learn(RECIPES, min_count=3)
    monkeypatch.setattr(weights_in_use, setting, value)
    assert_one_optimum(alone, svmstruct_py.learn(RECIPES, scheduler=client, min_count=3))


@slow
@pytest.mark.parametrize("options", [{"method": "crf"}, {"solver": "1-slack"}])
def test_checkpoints_of_the_other_learners(client, tmp_path, options):
    own = {"scheduler": client, "checkpoint": tmp_path / "run", **options}
    svmstruct_py.learn(SHAPES, max_iterations=2, **own)
    shared = svmstruct_py.learn(SHAPES, workers=2, **own)
    assert shared.resumed_from_iteration == 2
    assert_one_optimum(svmstruct_py.learn(SHAPES, **options), shared)


def test_shards_that_have_fitted_other_problems_are_refused(client):
    class Fickle(Sign):
        def merge_states(self, states):
            self.order = list(range(20))

        def init_model(self, examples):
            self.order = [x[0] for x, _ in examples]

        def get_state(self):
            return {"order": self.order}

        def set_state(self, state):
            self.order = np.random.default_rng(id(self)).permutation(state["order"]).tolist()

    with pytest.raises(svmstruct_py.Error, match="shard 2 has not fitted the same problem"):
        svmstruct_py.learn(POINTS, Fickle, scheduler=client)


@slow
@pytest.mark.parametrize("rank", [0, 2])
@pytest.mark.parametrize(
    ("train", "options"),
    [
        (SHAPES, {"gap": 1e-4}),
        (SHAPES, {"gap": 1e-4, "checkpoint": "run", "checkpoint_every": 0}),
        (SHAPES, {"gap": 1e-4, "method": "crf"}),
        (SHAPES, {"solver": "1-slack"}),
        (EXAMPLES / "keyrings/train.dat", {"problem": "bags", "gap": 0.1}),
    ],
)
def test_any_worker_may_be_lost(train, options, rank, caplog, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with threads(3) as client:
        victim = sorted(client.cluster.workers.values(), key=lambda each: each.address)[rank]

        def close(step):
            if step.iteration == 2:
                client.sync(victim.close)

        shared = svmstruct_py.learn(train, scheduler=client, progress=close, **options)
    assert "lost the worker" in caplog.text
    assert [step.iteration for step in shared.trace] == [*range(1, len(shared.trace) + 1)]
    assert shared.certificate.iterations == len(shared.trace) > 2
    alone = {key: value for key, value in options.items() if "checkpoint" not in key}
    assert_one_optimum(svmstruct_py.learn(train, **alone), shared)


@slow
@pytest.mark.parametrize("faults", [[0], [9], [100], range(10**9)], ids=str)
def test_workers_that_cannot_reach_each_other(client, monkeypatch, caplog, faults):
    """The first messages have the statistics."""
    post, count = host.Host._post, itertools.count()

    async def faulty(self, address, key, label, data):
        await post(self, address, "none" if next(count) in faults else key, label, data)

    monkeypatch.setattr(host.Host, "_post", faulty)
    if len(faults) == 1:
        assert svmstruct_py.learn(SHAPES, scheduler=client).certificate.converged
    else:
        with pytest.raises(ClusterError, match="must all reach each other"):
            svmstruct_py.learn(SHAPES, scheduler=client)
    assert "cannot reach the one at" in caplog.text


def test_a_result_may_take_longer_to_fetch_than_a_poll(monkeypatch, caplog):
    gather, count = distributed.Client._gather_remote, itertools.count()

    async def slowly(self, *arguments):
        assert next(count) < 10, "the fetch is called off again and again"
        await asyncio.sleep(0.05)
        return await gather(self, *arguments)

    monkeypatch.setattr(cluster, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(distributed.Client, "_gather_remote", slowly)
    with threads(1) as client:
        assert svmstruct_py.learn(SHAPES, scheduler=client, max_iterations=1).w.any()
    assert "lost the worker" not in caplog.text


@slow
def test_a_run_outlasts_the_schedulers_idle_timeout():
    with threads(1, idle_timeout="1s") as client:
        options = {"max_iterations": 3, "gap": 1e-9, "progress": lambda _: time.sleep(0.8)}
        assert svmstruct_py.learn(SHAPES, scheduler=client, **options).certificate.iterations == 3
        eventually(lambda: client.cluster.scheduler.idle_since)


def test_paused_workers_are_named_and_left_out_or_end_the_run(monkeypatch, caplog):
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.2)
    with threads(2) as client:
        first, second = sorted(client.nthreads())
        pause(client, [first])
        options = {"scheduler": client, "max_iterations": 2, "gap": 1e-9}
        model = svmstruct_py.learn(SHAPES, progress=lambda _: pause(client, [second]), **options)
        assert (model.traffic["workers"], model.certificate.iterations) == (1, 2)
        assert f"Dask has paused the worker at {first}" in caplog.text
        with pytest.raises(ClusterError, match="has been paused"):
            svmstruct_py.learn(SHAPES, **options)


@slow
def test_a_job_that_waits_on_a_paused_worker_ends_the_run(monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.2)

    def pause_and_go_on():
        worker = distributed.get_worker()
        worker.loop.add_callback(setattr, worker, "status", distributed.core.Status.paused)
        time.sleep(2)
        return "done"

    with threads(1) as client, connection.connect(client, None, None) as own:
        results = own.map(pause_and_go_on, [(), ()])
        assert next(results) == "done"
        with pytest.raises(ClusterError, match="has been paused"):
            next(results)


@pytest.fixture
def manuals_tls(tmp_path):
    """Sets the configuration that the manual recommends, with a certificate of our own."""
    import yaml

    keys = distributed.Security.temporary()
    for name, text in [("ca", keys.tls_ca_file), ("cert", keys.tls_ca_file)]:
        (tmp_path / f"{name}.pem").write_text(text)
    (tmp_path / "key.pem").write_text(keys.tls_client_key)
    manual = (Path(__file__).parents[3] / "docs/guide/distributed.md").read_text()
    text = manual.partition("```yaml")[2].partition("```")[0].replace("/etc/dask", str(tmp_path))
    comm = dask.config.merge(dask.config.get("distributed"), yaml.safe_load(text)["distributed"])
    with dask.config.set({"distributed.comm": comm["comm"]}):
        yield


@slow
def test_a_scheduler_under_the_manuals_tls(manuals_tls):
    with threads(2, "tls") as client:
        assert client.scheduler.address.startswith("tls://")
        model = svmstruct_py.learn(SHAPES, scheduler=client.scheduler.address)
    assert model.certificate.converged


def test_local_workers_run_under_the_manuals_tls_and_let_in_only_their_own_keys(manuals_tls):
    async def identify(address, keys):
        arguments = keys.get_connection_args("client")
        async with distributed.rpc(address, connection_args=arguments, timeout=1) as server:
            return await server.identity()

    with connection.connect(None, 1, 1) as own:
        assert own.run(abs, -1) == 1
        # It trusts the cluster, and shows the manual's certificate.
        stranger = distributed.Security(tls_ca_file=own.client.security.tls_ca_file)
        nannies = own.client.run(lambda dask_worker: dask_worker.nanny).values()
        for address in (own.address, *own.workers(), *nannies):
            assert own.client.sync(identify, address, own.client.security)["type"]
            with pytest.raises(OSError, match=r"(?i)closed|connect|comm"):
                own.client.sync(identify, address, stranger)
