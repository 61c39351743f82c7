"""Rankings: the optimum over the listed pairs, and how lines form queries."""

import numpy as np
import pytest

from support.measures import hinges, pair_differences, random_queries, with_bias
from support.optima import SOLVERS, assert_optimal, train
from support.vectors import svmlight


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("loss", ["swapped-pairs", "swapped-fraction"])
def test_the_optimum_counts_queries_without_pairs(loss, solver):
    queries = [(x, y / 2 - 0.75) for x, y in random_queries(np.random.default_rng(0))]
    by_query = [pair_differences(with_bias(x, 0), grades) for x, grades in queries]
    shares = [1 / len(d) if loss == "swapped-fraction" else 1 for d in by_query for _ in d]
    model = train(queries, "rank", solver, c=4, loss=loss)
    assert_optimal(model, hinges(np.concatenate(by_query)), 4 / 5 * np.array(shares))


def test_the_lines_of_a_query_may_lie_apart(cli, write):
    rng = np.random.default_rng(1)
    queries = random_queries(rng)
    heads = np.array([f"{grade} qid:{9 - q}" for q, (_, y) in enumerate(queries) for grade in y])
    x, order = np.concatenate([x for x, _ in queries]), rng.permutation(len(heads))
    together, apart = write("a", svmlight(heads, x)), write("b", svmlight(heads[order], x[order]))
    model = train(apart, "rank", None, c=4)
    differences = [pair_differences(with_bias(x, 0), grades) for x, grades in queries]
    assert_optimal(model, hinges(np.concatenate(differences)), 4 / 5)

    model.save("model")
    found = []
    for path, rows in ((together, x), (apart, x[order])):
        cli("classify", path, "model", "scores")
        np.testing.assert_allclose(np.loadtxt("scores"), rows @ model.w[:-1], rtol=1e-7)
        found.append(cli("evaluate", "--model", "model", path, "scores").stdout)
    assert found[0] == found[1]
