"""Training for NDCG and MAP, lines with costs, the newer measures, and TREC runs."""

import itertools
import json
from pathlib import Path

import ir_measures
import numpy as np
import pytest
from sklearn.metrics import average_precision_score, ndcg_score

from support.measures import hinges, pair_differences, random_queries, with_bias
from support.optima import SOLVERS, assert_optimal, train
from support.vectors import assert_most_violated, cut_of, rows_of, svmlight
from svmstruct_py import evaluate
from svmstruct_py.cython_ext.inference.vector.split_oracle import AveragePrecisionOracle, NdcgOracle
from svmstruct_py.metrics.rankings import discounts_of
from svmstruct_py.problems.rank.splits import Splits


def dcg(gains, k):
    return np.sum((gains / np.log2(np.arange(len(gains)) + 2))[:k])


def split_constraints(x, upper, k):
    """Return (0, ΔΨ, loss) for each order. With no k, the measure is average precision."""
    found = {}
    for order in map(list, itertools.permutations(range(len(x)))):
        hits = upper[order]
        below, above = np.nonzero(np.tril(np.outer(hits, ~hits)))
        vector = (x[order][below] - x[order][above]).sum(axis=0) / hits.sum() / np.sum(~hits)
        precisions = (hits.cumsum() / np.arange(1, len(x) + 1))[hits]
        value = dcg(hits, k) / dcg(np.sort(hits)[::-1], k) if k else precisions.mean()
        found[(*vector.round(9), round(value, 9))] = 0, vector, 1 - value
    return list(found.values())


def shares(gains, k):
    """Yield each split, and its part of the ideal DCG."""
    levels, ideal = np.unique([0, *gains]), dcg(np.sort(gains)[::-1], k)
    for lower, level in itertools.pairwise(levels):
        if not (upper := gains >= level).all():
            yield upper, (level - lower) * dcg(np.sort(upper)[::-1], k) / ideal


def oracle_for(gains, k):
    starts, rows = np.array([0, len(gains)]), rows_of(np.eye(len(gains)))
    discounts = discounts_of(k or 1, starts)
    splits = Splits.of(gains.astype(float), np.ones(len(gains)), starts, discounts)
    own = rows, starts, splits.places, splits.weights
    return NdcgOracle(*own, discounts) if k else AveragePrecisionOracle(*own)


def score_vectors(rng, gains):
    for scale, lead in itertools.product([0, 1 / 16, 1 / 4, 1, 4], [-1, 0, 2]):
        yield np.append(scale * (rng.integers(-2, 3, len(gains)) + lead * gains), 0.0)
        yield np.append(scale * (rng.normal(size=len(gains)) + lead * gains), 0.0)


@pytest.mark.parametrize("k", [None, 1, 2, 3, 10])
@pytest.mark.parametrize(("p", "n"), [(1, 1), (1, 4), (4, 1), (2, 4), (3, 2)])
def test_the_search_equals_all_permutations(p, n, k):
    rng = np.random.default_rng(p)
    gains = rng.permutation(np.repeat([1, 0], [p, n]))
    constraints = split_constraints(with_bias(np.eye(p + n), 0), gains > 0, k)
    for w in score_vectors(rng, gains):
        assert_most_violated(oracle_for(gains, k), 0, w, constraints)


@pytest.mark.parametrize("k", [2, 10])
@pytest.mark.parametrize("gains", [[2, 0, 1, 0, 2], [1, 7, 3, 1, 0.5]])
def test_graded_slack_sums_the_splits_and_bounds_the_loss(gains, k):
    rng, gains, x = np.random.default_rng(0), np.array(gains), with_bias(np.eye(5), 0)
    splits = [(split_constraints(x, upper, k), share) for upper, share in shares(gains, k)]
    for w in score_vectors(rng, gains):
        expected = sum(share * max(b - v @ w for _, v, b in own) for own, share in splits)
        slack = cut_of(oracle_for(gains, k), 0, w)[2]
        assert slack == pytest.approx(expected, abs=1e-9)
        assert slack >= 1 - ndcg_score([gains], [w[:-1]], k=k) - 1e-9


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("loss", "k"), [("map", None), ("ndcg", 2)])
def test_the_optimum_over_all_orders(loss, k, solver):
    queries = random_queries(np.random.default_rng(0), (4, 1, 4, 3, 3))
    constraints, prices = [], []
    for x, grades in queries:
        for upper, share in shares(2.0**grades - 1 if k else 1.0 * (grades > 0), k):
            own = split_constraints(with_bias(x, 0), upper, k)
            constraints += [(len(prices), vector, loss) for _, vector, loss in own if loss > 1e-9]
            prices.append(4 / 5 * share)
    model = train(queries, "rank", solver, c=4, loss=loss, k=k, gain="exponential")
    assert_optimal(model, constraints, np.array(prices))
    assert model.problem.measure == ("ndcg_at_2" if k else "map")


def lines_of(queries, costs):
    heads = [f"{grade} qid:{q + 1}" for q, (_, y) in enumerate(queries) for grade in y]
    heads = [f"{head} cost:{cost}" for head, cost in zip(heads, costs, strict=True)]
    return svmlight(heads, np.concatenate([x for x, _ in queries]))


def test_a_pair_weighs_its_lines_costs(write):
    rng = np.random.default_rng(0)
    queries = random_queries(rng)
    costs = [np.append(3, rng.integers(0, 5, len(y) - 1) / 2) for _, y in queries]
    model = train(write("train", lines_of(queries, np.concatenate(costs))), "rank", None, c=4)
    pairs = np.concatenate([pair_differences(with_bias(x, 0), y) for x, y in queries])
    orders = (np.greater.outer(y, y) for _, y in queries)
    weights = np.concatenate([np.outer(c, c)[own] for c, own in zip(costs, orders, strict=True)])
    assert_optimal(model, hinges(pairs[weights > 0]), 4 / 5 * weights[weights > 0])


@pytest.mark.parametrize("loss", ["swapped-pairs", "swapped-fraction", "ndcg", "map"])
def test_the_cost_of_clicks_scales_c_and_not_its_default(loss, write):
    queries = [(x, y // 2) for x, y in random_queries(np.random.default_rng(0))]
    clicks = np.concatenate([y for _, y in queries])
    plain, heavy = (write(f"{c}", lines_of(queries, 1 + c * clicks)) for c in (0, 9))
    for ours, theirs in ((0.4, 4), (None, None)):
        found = train(heavy, "rank", None, c=ours, loss=loss).w
        assert found == pytest.approx(train(plain, "rank", None, c=theirs, loss=loss).w, abs=5e-3)


def test_map_needs_both_sides(cli, write):
    write("train", "2 qid:1 1:1\n1 qid:1 1:2\n")
    result = cli("learn", "--problem", "rank", "--loss", "map", "train", "model", status=1)
    assert "both a grade above 0 and one that is not" in result.stderr


@pytest.mark.parametrize("scores", [[3, 2, 1, 0, 4], [0] * 5, [1, 1, 2, 1, 1], [0, 1, 1, 1, 0]])
def test_ties_count_as_in_a_random_order(scores):
    grades, scores = np.array([0, 2, 0, 1, 0]), np.array(scores)
    orders = [
        o for o in map(list, itertools.permutations(range(5))) if max(np.diff(scores[o])) <= 0
    ]
    hits = grades[np.array(orders)] > 0
    found = evaluate([grades, [0, 0]], [scores, [1, 2]], "rank", k=2)
    assert 2 * found["mrr"] == pytest.approx(np.mean(1 / (hits.argmax(axis=1) + 1)))
    assert 2 * found["map"] == pytest.approx(average_precision_score(grades > 0, scores))
    for k in (1, 2, 3, 10):
        assert 2 * found[f"precision_at_{k}"] == pytest.approx(hits[:, :k].sum(axis=1).mean() / k)


@pytest.fixture
def judged(cli, write):
    """Write a test file whose queries are mixed and have ties, and a model. Return the qrels."""
    rng = np.random.default_rng(0)
    qids, grades, x = rng.integers(5, 12, 80), rng.integers(0, 3, 80), rng.integers(1, 3, (80, 3))
    grades *= qids != 7
    forms = itertools.cycle(["#docid = {} inc = 1", "# {} a title", "# rank 3, DOCID:{}"])
    lines = svmlight([f"{y} qid:{q}" for y, q in zip(grades, qids, strict=True)], x).splitlines()
    write(
        "test", "".join(f"{line} {next(forms).format(f'é{k}')}\n" for k, line in enumerate(lines))
    )
    cli("learn", "--problem", "rank", "test", "model")
    return [ir_measures.Qrel(str(qids[k]), f"é{k}", int(grades[k])) for k in range(80)]


def test_a_run_scores_as_under_ir_measures(judged, cli):
    cli("classify", "--trec", "test", "model", "run")
    text = Path("run").read_text("utf-8")
    rows = [line.split() for line in text.splitlines()]
    for _, own in itertools.groupby(rows, lambda row: row[0]):
        own = list(own)
        assert [int(row[3]) for row in own] == list(range(1, len(own) + 1))
        assert own == sorted(own, key=lambda row: (float(row[4]), row[2]), reverse=True)
    names = {"map": "AP", "mrr": "RR", "ndcg_at_5": "nDCG@5", "precision_at_10": "P@10"}
    measures = {key: ir_measures.parse_measure(name) for key, name in names.items()}
    theirs = ir_measures.calc_aggregate(measures.values(), judged, ir_measures.read_trec_run(text))
    ours = json.loads(cli("evaluate", "--json", "--problem", "rank", "test", "run").stdout)
    assert {key: ours[key] for key in names} == pytest.approx(
        {key: theirs[measure] for key, measure in measures.items()}
    )
    Path("copy").write_bytes(Path("run").read_bytes())
    cli("classify", "--trec", "test", "model", "copy")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 qid:1 1:2", "names no document"),
        ("0 qid:1 1:2 # inc = 1", "names no document"),
        ("0 qid:1 1:2 # docid =", "names no document"),
        ("0 1:2 # b", "has no qid"),
        ("0 qid:1 1:2 #docid=a", "on line 1 too"),
    ],
)
def test_a_run_needs_a_name_for_each_line(line, message, judged, cli, write):
    write("bad", f"1 qid:1 1:1 # a\n{line}\n")
    said = cli("classify", "--trec", "bad", "model", "run", status=1).stderr
    assert "bad:2: " in said
    assert message in said
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "gold:2: no prediction"),
        ("1 Q0 a 2 0 x", 'run:2: the document "a" of query 1 is listed twice'),
        ("2 Q0 b 2 0 x", 'run:2: the document "b" of query 2 is not in gold'),
        ("1 Q0 b 2 0,5 x", 'run:2: "0,5" is not a score'),
        ("1 Q0 b 2", "run:2: this is not a line of a run"),
    ],
)
def test_a_run_must_list_each_line_once(line, message, cli, write):
    write("gold", "1 qid:1 1:1 # a\n0 qid:1 1:2 # b\n")
    write("run", f"1 Q0 a 1 1 x\n{line}\n")
    assert message in cli("evaluate", "--problem", "rank", "gold", "run", status=1).stderr


def test_a_hash_in_a_tree_starts_no_comment(cli, write):
    lines = "1 qid:1 |BT| (NP (# #)(CD 5)) |ET| # a\n0 qid:1 |BT| (NP (NN b)) |ET| 1:1 # b # c\n"
    cli("learn", write("data", lines), "model")
    cli("classify", "--trec", "data", "model", "run")
    assert [line.split()[2] for line in Path("run").read_text().splitlines()] == ["a", "b"]
    assert (
        json.loads(cli("evaluate", "--json", "--model", "model", "data", "run").stdout)["map"] == 1
    )
    write("bare", lines.replace(" # a", ""))
    assert (
        "bare:1: the line names no" in cli("classify", "--trec", "bare", "model", status=1).stderr
    )
