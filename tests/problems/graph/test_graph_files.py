"""Files of nodes and edges, as people have them."""

import gzip
import json
import re
from pathlib import Path

import numpy as np
import pytest

from conformance.test_statistics import in_shards
from support import EXAMPLES
from support.graphs import blobs, grid_edges
from svmstruct_py import InputError, learn, load, named_weights, registry

NODES, EDGES = ((EXAMPLES / f"parcels/train.{kind}").read_text() for kind in ("nodes", "edges"))
FIRST = EDGES.splitlines()[1]
N_LINES = len(EDGES.splitlines())


@pytest.fixture
def train(cli, write):
    def train(edges=EDGES, *flags, nodes=NODES, status=0):
        write("a.edges", edges)
        flags = "--max-iterations", 3, "--threads", 1, *flags
        result = cli("learn", *flags, write("a.nodes", nodes), "model", status=status)
        return result.stderr if status else (load("model").w, result.stderr)

    return train


def turned(edges):
    return re.sub(r"(?m)^(qid:\d+) (\d+) (\d+)", r"\1 \3 \2", edges)


def test_the_commands_need_no_option(cli):
    test = EXAMPLES / "parcels/test.nodes"
    learned = cli("learn", EXAMPLES / "parcels/train.nodes", "model")
    assert "Inference: the LP relaxation" in learned.stderr
    assert re.match(r"Converged.*\(relaxed\)", learned.stdout)
    cli("classify", test, "model", "found")
    assert set(Path("found").read_text().splitlines()) == {"field", "marsh", "wood"}
    assert json.loads(cli("evaluate", "--json", test, "found").stdout)["accuracy"] > 0.85
    assert "wrong" not in cli("check", "--problem", "graph", "--examples", 2, test).stdout


@pytest.mark.parametrize(
    "edges",
    [
        "\n".join(EDGES.splitlines()[::-1]),
        turned(EDGES),
        EDGES + turned(EDGES),
        "\ufeff" + EDGES.replace(" ", "\t").replace("\n", " # a note\r\n\r\n"),
        re.sub(r"(?m)^(qid:\d+) (\d+) (\d+)", r"\2.0 \3.0 \1", EDGES),
    ],
    ids=["reordered", "turned", "both ways", "saved on Windows", "qid after the nodes"],
)
def test_other_forms_of_the_edges_give_the_same_model(train, edges):
    assert train(edges)[0] == pytest.approx(train()[0])


@pytest.mark.parametrize(
    ("line", "told"), [("qid:2 3 3 1:9", "joins a node to itself"), (FIRST, "repeats an earlier")]
)
def test_a_loop_and_a_repeat_are_left_out_aloud(train, line, told):
    w, said = train(EDGES + line)
    assert f"a.edges:{N_LINES + 1}: this edge {told}" in said
    assert np.array_equal(w, train()[0])


def test_two_edges_with_other_features_add_up(train):
    flags = "-c", 1, "--direction", "directed"
    parted = re.sub(r"(?m)^(qid:\d+ \d+ \d+)( 1:\S+)( 2:1)$", r"\1\2\n\1\3", EDGES)
    assert parted != EDGES
    assert train(parted, *flags)[0] == pytest.approx(train(EDGES, *flags)[0])


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("qid:1 1 99", "there is no node 99: in a.nodes this graph has 1"),
        ("qid:1 0 1", "there is no node 0.*\nNodes are counted from 1"),
        ("qid:1 -1 1", "there is no node -1"),
        ("qid:77 1 2", "a.nodes has no graph with qid 77"),
        ("1 2 1:1", "the edge has no qid, but a.nodes has 10 graphs"),
        ("qid:1 1 1:1", "does not start with the numbers of two nodes"),
        ("qid:1 1 2.5", "does not start with the numbers of two nodes"),
        ("qid:1 1 99999999999999999999", "does not start with the numbers of two nodes"),
        ("source,target", "does not start with the numbers of two nodes"),
        ("qid:1 1 2 0.5", '"0.5" is not an id:value pair.\nEach line of edges'),
        ("qid:1 1 2 1:1 x", '"x" is not an id:value pair.\nEach line of edges'),
        ("qid:1 1 2 1:0,5", "Write decimals with a point"),
        ("qid:1 1 2 cost:2", "no cost"),
        ("qid:1 1 2 qid:2", "one qid"),
    ],
)
def test_a_bad_edge_is_named_with_its_line(train, line, fault):
    assert re.search(rf"(?s)a\.edges:{N_LINES + 1}: .*{fault}", train(EDGES + line, status=1))
    assert not Path("model").exists()


def test_the_edges_of_other_graphs_do_not_pass_in_silence(train):
    other = (EXAMPLES / "parcels/test.edges").read_text()
    assert re.search(r"a\.edges:\d+: there is no node", train(other, status=1))
    fitting = "".join(re.findall(r"(?m)^qid:[123] .*\n", EDGES))
    assert re.search(r"a\.nodes:\d+: a\.edges has no edge for this node", train(fitting)[1])


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("wood qid:1 1:1", "qid 1 has come before"),
        ("wood 1:1", "the line has no qid"),
        ("? qid:10 1:1", 'the label is "?"'),
        ("wood qid:10 cost:2 1:1", "the cost changes"),
    ],
)
def test_a_bad_node_is_named_with_its_line(train, line, fault):
    said = train(nodes=NODES + line, status=1)
    assert f"a.nodes:{len(NODES.splitlines()) + 1}: {fault}" in said


def test_where_the_edges_are_found(train, cli, write):
    w, flags = train()[0], ("learn", "--max-iterations", 3)
    assert "there is no b.edges" in cli(*flags, write("b.nodes", NODES), "model", status=1).stderr
    assert "file of edges" in cli(*flags, "--problem", "graph", "a.edges", "m", status=1).stderr
    write("b.edges.gz", gzip.compress(EDGES.encode()))
    for arguments in (["b.nodes"], ["--edges", "a.edges", write("plain", NODES)]):
        cli(*flags, *arguments, "model")
        assert np.array_equal(load("model").w, w)
    assert "a.edges" not in Path("model").read_bytes().decode("latin-1")
    found = cli("classify", "b.nodes", "model").stdout
    assert cli("classify", "--edges", "a.edges", "plain", "model").stdout == found
    # Validation data has edges of its own.
    cli(
        *flags,
        "--edges",
        "a.edges",
        "--validation",
        EXAMPLES / "parcels/test.nodes",
        "--c-values",
        1,
        "plain",
        "m",
    )
    assert "which would be lost" in cli("classify", "a.nodes", "model", "a.edges", status=1).stderr
    write("a.edges", re.sub(r" \d:\S+", "", EDGES))
    assert "for the edges" in cli("classify", "a.nodes", "model", status=1).stderr


def test_each_file_of_a_folder_numbers_its_own_graphs(cli):
    learned = cli("learn", "--max-iterations", 1, folder := EXAMPLES / "parcels", "model")
    assert "Data: 14 graphs" in learned.stderr
    each = [cli("classify", folder / f"{x}.nodes", "model").stdout for x in ("test", "train")]
    cli("classify", folder, "model", "found")
    assert Path("found").read_text() == "".join(each)
    assert "accuracy" in cli("evaluate", folder, "found").stdout


def test_a_checkpoint_is_not_for_other_edges(train):
    train(EDGES, "--checkpoint", "run")
    assert "beside" in train(EDGES.replace(FIRST, ""), "--checkpoint", "run", status=1)


def test_a_grid_is_its_edges_with_or_without_qids(train, cli):
    X, y = (each[:, :4] for each in blobs(np.random.default_rng(0), 6, 8))
    nodes = "".join(
        f"{y[at]} qid:{at[0]} 1:{X[at][0]} 2:{X[at][1]}\n" for at in np.ndindex(y.shape)
    )
    edges = "".join(f"qid:{g} {a} {b}\n" for g in range(6) for a, b in grid_edges(4, 8) + 1)
    w = train(edges, nodes=nodes)[0]
    for own in (nodes, re.sub(r"qid:\d ", "", nodes)):
        found, said = train("", "--grid", "4x8", nodes=own)
        assert "Inference: exact, by minimum cut" in said
        assert np.array_equal(found, w)
    assert learn(list(zip(X, y, strict=True)), "graph", max_iterations=3).w == pytest.approx(w)
    assert len(cli("classify", "--grid", "24x8", "a.nodes", "model").stdout.split()) == y.size
    said = train("", "--grid", "5x8", nodes=nodes, status=1)
    assert "a.nodes:1: this graph has 32 nodes, but --grid 5x8 has 40" in said
    assert "rows x columns" in train("", "--grid", "32", status=2)


def test_shards_share_out_the_edges_and_miss_no_stray(write):
    path, problem = write("a.nodes", NODES), registry.find_problem("graph")
    write("a.edges", EDGES)
    assert f"{N_LINES - 1} symmetric edges" in in_shards(problem(), path, 3)[0][1].problem.summary
    write("a.edges", EDGES + "qid:77 1 2\n")
    with pytest.raises(InputError, match=rf"a\.edges:{N_LINES + 1}: a\.nodes has no graph"):
        in_shards(problem(), path, 3)


@pytest.mark.parametrize("direction", ["directed", "symmetric"])
def test_named_weights_are_what_an_edge_adds_and_start_another_run(direction):
    path = EXAMPLES / "parcels/train.nodes"
    model = learn(path, direction=direction, c=5)
    table = model.problem.encoder.edge_tables(model.w)[1]
    named = {tuple(row[:3]): row[3] for row in named_weights(model)}
    assert named["edge-features", "2", "marsh wood"] == pytest.approx(table[1, 2])
    again = learn(path, direction=direction, c=5, init=model, max_iterations=1)
    assert again.certificate.primal < 1.1 * model.certificate.primal
