"""Bags of vectors: the objective from its definition, witnesses, and files."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

from support import EXAMPLES, reference
from support.measures import with_bias
from svmstruct_py import InputError, NotSeparableError, learn, load

pytestmark = pytest.mark.usefixtures("few_passes")
KEYS = EXAMPLES / "keyrings"
TWO = "1 qid:1 1:1\n1 qid:1 2:1\n-1 qid:2 2:1\n"


def planted(seed, n=12):
    """Each positive bag has one vector far along the first axis. Return its place too."""
    rng, labels = np.random.default_rng(seed), [1, -1] * (n // 2)
    bags = [rng.normal(size=(rng.integers(1, 5), 3)).round(2) for _ in labels]
    places = [int(rng.integers(len(bag))) for bag in bags]
    for bag, y, place in zip(bags, labels, places, strict=True):
        bag[place, 0] += 6 * (y > 0)
    return bags, labels, places


def constraints(bags, labels, witnesses, rule=(False, False)):
    bound = reference.violation(100.0, 0, *rule)
    return [
        (number, 100 * y * row * (bound if rule[0] else 1), bound)
        for number, (bag, y, place) in enumerate(zip(bags, labels, witnesses, strict=True))
        for row in (with_bias(bag)[[place]] if y > 0 else with_bias(bag))
    ]


@pytest.mark.parametrize("rule", reference.RULES)
def test_the_bounds_hold_the_optimum_under_the_models_witnesses(rule):
    bags, labels, _ = planted(0)
    labels = np.random.default_rng(0).permutation(labels).tolist()
    options = {"rescaling": "slack" if rule[0] else "margin", "squared_slacks": rule[1]}
    model = learn(zip(bags, labels, strict=True), "bags", c=0.01, gap=1e-3, **options)
    witnesses = [np.argmax(bag @ model.w[:-1]) for bag in bags]
    own, price, found = constraints(bags, labels, witnesses, rule), 0.01 / 12, model.certificate
    optimum = reference.primal(reference.solve(own, price, rule[1]), own, price, rule[1])
    assert (found.kind, found.converged) == ("local", True)
    assert found.primal == pytest.approx(reference.primal(model.w, own, price, rule[1]))
    assert found.primal * (1 - 1e-3) <= found.dual <= optimum * (1 + 1e-7)


def test_planted_witnesses_are_found_and_give_the_best_of_all_optima():
    bags, labels, places = planted(0, 6)
    model = learn(zip(bags, labels, strict=True), "bags", c=1, gap=1e-4)
    found = model.problem.witnesses(bags, model.w)
    assert [place for place, _ in found[::2]] == places[::2]
    assert [s for _, s in found] == pytest.approx([(with_bias(x) @ model.w).max() for x in bags])
    choices = [range(len(bag) if y > 0 else 1) for bag, y in zip(bags, labels, strict=True)]
    each = (constraints(bags, labels, own) for own in itertools.product(*choices))
    best = min(reference.primal(reference.solve(own, 1 / 6), own, 1 / 6) for own in each)
    assert model.certificate.primal == pytest.approx(best, rel=2e-4)


@pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
def test_a_kernel_is_the_linear_model_in_its_feature_space(solver):
    bags, labels, _ = planted(1)
    values, directions = np.linalg.eigh(rbf_kernel(np.concatenate(bags), gamma=0.2))
    mapped = np.split(directions * np.sqrt(values.clip(0)), np.cumsum(list(map(len, bags)))[:-1])
    options = {"c": 0.3, "gap": 1e-5, "solver": solver}
    kernel = learn(zip(bags, labels, strict=True), "bags", kernel="rbf", gamma=0.2, **options)
    linear = learn(zip(mapped, labels, strict=True), "bags", **options)
    assert kernel.certificate.primal == pytest.approx(linear.certificate.primal, rel=1e-4)
    found, expected = (m.problem.witnesses(x, m.w) for m, x in ((kernel, bags), (linear, mapped)))
    assert np.array(found)[:, 1] == pytest.approx(np.array(expected)[:, 1], abs=0.02)


def test_bags_of_one_vector_are_binarys_examples():
    x, y = np.random.default_rng(0).normal(size=(20, 3)), [1, -1] * 10
    options = {"c": 0.5, "gap": 1e-6, "cost_factor": 2}
    bags = learn(zip(x[:, None], y, strict=True), "bags", **options)
    assert bags.w == pytest.approx(learn(zip(x, y, strict=True), "binary", **options).w, abs=1e-2)


def test_a_bag_may_be_a_matrix_or_any_vectors():
    bags, labels, _ = planted(2)
    forms = [np.ndarray.tolist, sparse.csr_matrix, lambda x: [dict(enumerate(r, 1)) for r in x]]
    expected = learn(zip(bags, labels, strict=True), "bags")
    for form in forms:
        model = learn(zip(own := list(map(form, bags)), labels, strict=True), "bags")
        assert np.array_equal(model.w, expected.w)
        assert model.predict(own) == expected.predict(bags) == labels
    with pytest.raises(InputError, match="bag 2 has no vector"):
        expected.predict([bags[0], []])
    assert expected.predict([]) == []


def test_a_prediction_names_the_witness(cli, write):
    cli("learn", "--problem", "bags", KEYS / "train.dat", "model")
    test = "? qid:9 1:41 2:3\n? qid:9 1:69 2:8\n? qid:9 1:9\n? qid:4 1:50 2:3\n? qid:4 1:42 2:3\n"
    lines = [
        line.split() for line in cli("classify", write("test", test), "model").stdout.splitlines()
    ]
    assert [(line[0], line[2]) for line in lines] == [("+1", "2"), ("-1", "1")]
    w = load("model").w
    bias = w[-1] * load("model").problem.bias
    expected = np.array([[69, 8], [50, 3]]) @ w[:2] + bias
    assert [float(line[1]) for line in lines] == pytest.approx(expected)
    told = cli("classify", write("test", test + "? qid:9 1:1\n"), "model", status=1).stderr
    assert "test:6: the bag with qid 9 has ended" in told
    Path("parts").mkdir()
    write("parts/a", test), write("parts/b", test)
    assert cli("classify", "parts", "model").stdout.split() == 2 * [*lines[0], *lines[1]]


def test_training_takes_a_bags_lines_from_anywhere(write):
    lines = (KEYS / "train.dat").read_text().splitlines(keepends=True)[1:]
    late = next(k for k, line in enumerate(lines) if "qid:2 " in line) - 1
    moved = write("train", "".join([*lines[:late], *lines[late + 1 :], lines[late]]))
    assert learn(moved, "bags").w == pytest.approx(learn(KEYS / "train.dat", "bags").w)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("1 1:1\n-1 2:1\n", "train:1: the line has no qid"),
        (TWO + "-1 1:1\n", "train:4: the line has no qid"),
        (TWO + "-1 qid:1 1:2\n", "train:4: the label differs from that of line 1"),
        (TWO + "-1 qid:2 cost:2 1:2\n", "train:4: the cost differs from that of line 3"),
        (TWO + "2 qid:3 1:2\n", 'train:4: "2" is a third class'),
        ("musk qid:1 1:1\nother qid:2 2:1\n", 'which of "musk" and "other" is positive'),
        ("bag,x,y\n1,0.5,yes\n2,0.7,no\n", "but bags reads"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(text, told, cli, write):
    assert told in cli("learn", "--problem", "bags", write("train", text), "m", status=1).stderr


def test_the_positive_class_may_be_the_earlier_word(cli, write):
    text = (KEYS / "train.dat").read_text().replace("\n+1", "\nopens").replace("\n-1", "\nshut")
    named = learn(write("train", text), "bags", positive="opens")
    assert np.array_equal(named.w, learn(KEYS / "train.dat", "bags").w)
    named.save("model")
    cli("classify", "train", "model", "found")
    assert "opens (positive)" in cli("evaluate", "--model", "model", "train", "found").stdout
    Path("found").write_text(Path("found").read_text() + "shut -1 1\n")
    assert "has 40 bags" in cli("evaluate", "--model", "model", "train", "found", status=1).stderr


def test_a_hard_margin_that_fails_blames_only_the_first_witnesses():
    bags = [[[3.0], [-3.0]], [[0.0]], [[1.0]], [[-1.0]]]
    with pytest.raises(
        NotSeparableError, match="with the latent outputs that training starts from"
    ):
        learn(zip(bags, [1, -1, -1, -1], strict=True), "bags", c=np.inf)
