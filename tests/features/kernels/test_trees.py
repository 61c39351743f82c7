"""Tree kernels against a list of each tree's fragments, and their reader."""

import itertools
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import svmstruct_py
from svmstruct_py import InputError, Source
from svmstruct_py.core.kernel_matrix import KernelMatrix
from svmstruct_py.core.pool import Pool
from svmstruct_py.data_formats.datasets import forests
from svmstruct_py.data_formats.records import Items
from svmstruct_py.features.kernels.trees import TreeKernel


def random_tree(rng, depth=3):
    """A leaf may have the name of a node."""
    if not depth or rng.random() < 0.2:
        return ("AB"[rng.integers(2)], "Ax"[rng.integers(2)])
    return (
        "AB"[rng.integers(2)],
        *(random_tree(rng, depth - 1) for _ in range(rng.integers(1, 3))),
    )


def text_of(tree):
    return tree if isinstance(tree, str) else f"({tree[0]} {' '.join(map(text_of, tree[1:]))})"


def rooted(tree, whole):
    """Yield each fragment at the root, and how many productions it has."""
    choices = [
        [(child, 0)]
        if isinstance(child, str)
        else [*rooted(child, whole), (child[0], 0)][: 1 if whole else None]
        for child in tree[1:]
    ]
    for chosen in itertools.product(*choices):
        yield (tree[0], *(part for part, _ in chosen)), 1 + sum(size for _, size in chosen)


def fragments(tree, whole):
    below = (fragments(child, whole) for child in tree[1:] if not isinstance(child, str))
    return sum(below, Counter(rooted(tree, whole)))


def enumerated(first, second, decay=0.4, whole=False):
    ours, theirs = ([fragments(tree, whole) for tree in trees] for trees in (first, second))
    return np.array(
        [[sum(n * b[f] * decay ** f[1] for f, n in a.items()) for b in theirs] for a in ours]
    )


def normalised(first, second):
    lengths = [np.sqrt(np.diag(enumerated(trees, trees))) for trees in (first, second)]
    return enumerated(first, second) / np.outer(*lengths)


def matrix(kernel, first, second):
    sources, targets = (kernel.points(Items.holding(list(texts))) for texts in (first, second))
    return KernelMatrix(sources, Pool(1), targets=targets).rows(np.arange(sources.n_rows))


@pytest.mark.parametrize("kind", ["subset-trees", "subtrees"])
@pytest.mark.parametrize("seed", range(3))
def test_values_match_the_shared_fragments(kind, seed):
    trees = [random_tree(rng) for rng in [np.random.default_rng(seed)] for _ in range(20)]
    kernel = TreeKernel(fragments=kind, decay=0.7, normalises_trees=False)
    found = matrix(kernel, map(text_of, trees[:12]), map(text_of, trees[8:]))
    assert found == pytest.approx(enumerated(trees[:12], trees[8:], 0.7, kind == "subtrees"))


@pytest.mark.parametrize("all_pairs", [False, True])
def test_forests_and_vectors_add_their_pairs_up(all_pairs):
    rng = np.random.default_rng(0)
    trees = [[random_tree(rng) for _ in range(k % 3 + 1)] for k in range(6)]
    vectors = [rng.integers(-2, 3, (k % 3, 4)) * (np.arange(4) < k) for k in range(6)]
    texts = [
        "".join(f"|BT| {text_of(tree)} " for tree in own)
        + "|ET| "
        + " |BV| ".join(" ".join(f"{j}:{x}" for j, x in enumerate(row, 1) if x) for row in rows)
        + " |EV|" * bool(len(rows))
        for own, rows in zip(trees, vectors, strict=True)
    ]
    total = np.sum if all_pairs else np.trace

    def value(a, b):
        x, z = vectors[a], vectors[b]
        cosines = (x @ z.T + 1) / np.sqrt(np.outer((x * x).sum(1) + 1, (z * z).sum(1) + 1))
        return 2 * total(normalised(trees[a], trees[b])) + total(cosines**3)

    kernel = TreeKernel(tree_weight=2, pairs_all_trees=all_pairs, pairs_all_vectors=all_pairs)
    expected = [[value(a, b) for b in range(6)] for a in range(3)]
    assert matrix(kernel, texts[:3], texts) == pytest.approx(np.array(expected))


def test_products_depend_on_neither_the_cache_nor_the_threads():
    rng = np.random.default_rng(0)
    distinct = [random_tree(rng) for _ in range(15)]
    kinds, coefficients = rng.integers(15, size=2100), np.zeros((2100, 2))
    points = TreeKernel().points(Items.holding([text_of(distinct[k]) for k in kinds]))
    coefficients[:150] = rng.normal(size=(150, 2))
    with Pool(2) as pool:
        cached = KernelMatrix(points, pool, 100 * 8 * 2100)
        found = [
            each.combine(coefficients) for each in (cached, cached, KernelMatrix(points, Pool(1)))
        ]
    assert all(np.array_equal(found[0], each) for each in found)
    expected = normalised(distinct, distinct)[kinds][:, kinds[:150]] @ coefficients[:150]
    assert found[0] == pytest.approx(expected)


def test_a_deep_tree_needs_no_stack():
    tree = "".join(f"(N{k} " for k in range(100_000)) + "x" + ")" * 100_000
    assert matrix(TreeKernel(), [tree], [tree]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("1\tWhy? #1 |BT|(S(A  a)\t(B b) ) |ET|\r", "|BT| (S (A a)(B b)) |ET|"),
        ("1 qid:2 |BT| (S (# #)(A :-( b)) |ET| # a note", "|BT| (S (# #)(A :-( b)) |ET|"),
        ("1 |BT| ( (S so (A a) then)) |ET|", "|BT| ( (S so (A a) then)) |ET|"),
        ("1 |BT| |ET| |BV| 2:1  1:3 |EV| more", "|BT|  |ET|  |BV| 2:1 1:3  |EV|"),
        ("1 2:1", "2:1  |EV|"),
    ],
)
def test_spellings(line, text, write):
    lines = forests.read_all(Source(write("a", f"# a title\n\n{line}\n")))
    assert (lines.labels.tolist(), lines.numbers.tolist()) == (["1"], [3])
    assert lines.vectors.tolist() == forests.parse([text])[0].texts == [text]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("|BT| (S (A a) |BT| (B b) |ET|", "not one tree"),
        ("|BT| (S a)) |ET|", "not one tree"),
        ("|BT| (S a)(S b) |ET|", "not one tree"),
        ("|BT| (S a) 1:2", r"no \|ET\|"),
        ("|BT| (S a) |ET| qid:1 1:2", "qid:1. is not an id:value pair"),
        ("|BT| (S a) |ET| 1:2 |BV| 3:0,5", "0.5"),
        ("|BT| (S a) |ET| 1:2 |ET|", "among the vectors"),
    ],
)
def test_faults_name_their_line(line, message, write):
    with pytest.raises(InputError, match=f"(?s)a:3: .*{message}"):
        forests.read_all(Source(write("a", f"1 |BT| (S a) |ET| 1:1 |BV| 1:1\n\n1 {line}\n")))


@pytest.mark.parametrize(
    ("problem", "options"),
    [
        ("binary", {}),
        ("binary", {"loss": "f1", "solver": "n-slack"}),
        ("multiclass", {}),
        ("multiclass", {"low_rank": 24, "basis": "cholesky"}),
        ("multilabel", {}),
        ("regression", {}),
        ("rank", {}),
    ],
)
def test_training_equals_that_on_the_fragments_as_features(problem, options, write):
    rng = np.random.default_rng(1)
    trees, numbers = [random_tree(rng, 2) for _ in range(24)], {}
    vectors = []
    for tree in trees:
        own = {
            numbers.setdefault(f, len(numbers) + 1): n * 0.4 ** (f[1] / 2)
            for f, n in fragments(tree, False).items()
        }
        vectors.append({id_: x / np.linalg.norm([*own.values()]) for id_, x in own.items()})
    texts, labels = (
        list(map(text_of, trees)),
        rng.integers(2 if problem == "binary" else 3, size=24).tolist(),
    )
    if problem == "multilabel":
        labels = [[y, 3] if y else [y] for y in labels]
    if problem == "rank":
        texts, vectors, labels = (
            [x[k : k + 6] for k in range(0, 24, 6)] for x in (texts, vectors, labels)
        )
    common = {"c": 10, "gap": 5e-4, "threads": 1, "loss": options.get("loss")}
    common = {key: value for key, value in common.items() if value}
    linear = svmstruct_py.learn(zip(vectors, labels, strict=True), problem, **common)
    model = svmstruct_py.learn(
        zip(texts, labels, strict=True), problem, kernel="tree", **common | options
    )
    assert model.certificate.kind == "exact"
    assert model.certificate.primal == pytest.approx(linear.certificate.primal, rel=1e-3)
    model.save("model")
    assert svmstruct_py.load("model").predict(texts) == model.predict(texts)


def test_the_commands_know_trees_by_sight(cli, write):
    verbs = {"LOC": "is", "NUM": "costs", "HUM": "wrote"}
    rows = [(y, f"(S (W what)(VP (V {v})(N n{k})))") for k in range(6) for y, v in verbs.items()]
    write("classes", "".join(f"{y} |BT| {tree} |ET|\n" for y, tree in rows))
    assert (
        "Kernel: tree"
        in cli("learn", "-c", "cv", "--folds", 2, "--c-values", 100, "classes", "model").output
    )
    cli("classify", "classes", "model", "found")
    assert [x.split()[0] for x in Path("found").read_text().splitlines()] == [y for y, _ in rows]
    assert '"accuracy": 1.0' in cli("evaluate", "--json", "classes", "found").output
    assert "(S (W what)(VP (V costs)" in cli("inspect", "model").output
    assert (
        "the model is for SVM-light-TK"
        in cli("classify", write("plain", "1 1:1\n"), "model", "p", status=1).output
    )
    assert "need --kernel tree" in cli("learn", "--kernel", "rbf", "classes", "m", status=1).output

    lines = (f"{k % 3} qid:{k // 3} |BT| {tree} |ET|\n" for k, (_, tree) in enumerate(rows))
    cli("learn", write("queries", "".join(lines)), "ranker")
    cli("classify", "queries", "ranker", "scores")
    assert (np.diff(np.loadtxt("scores").reshape(6, 3)) > 0).all()
