"""Each search against enumeration. Small whole numbers provoke ties."""

from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import logsumexp

from support.dependencies import all_heads, all_trees, crossing_arcs
from svmstruct_py import learn
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.inference.dependency.first_order import ArcScores
from svmstruct_py.cython_ext.inference.dependency.hashing import Hasher, hashed
from svmstruct_py.cython_ext.inference.dependency.oracle import Parser
from svmstruct_py.cython_ext.inference.dependency.stages import PrunerOracle
from svmstruct_py.problems.dependency import DependencyProblem
from svmstruct_py.problems.dependency.attributes import Lexicon
from svmstruct_py.problems.dependency.candidates import Candidates, Sentences
from svmstruct_py.problems.dependency.clusters import cluster_words
from svmstruct_py.problems.dependency.encoder import Encoder
from svmstruct_py.problems.dependency.relations import Relations
from svmstruct_py.problems.dependency.templates import Templates, places_of
from svmstruct_py.problems.dependency.treebank import treebank_in_memory, words_in_memory

BITS, WORDS, RELATIONS = 12, list("uvwxyz"), ["a", "b", "root"]
# An arc, an outermost one, siblings and a grandparent, each without relations and with them.
# The order of their items tells them apart.
LINES = ["h.word d.word", "h.word d.word relation", "d.word h.word", "d.word h.word relation"]
for _words in ("h.word d.word o.word", "o.word h.word d.word"):
    LINES += [_words, f"{_words} relation other-relation"]
ROOT, NO_WORD = 1, 2


def matrices(n, scale=1):
    """Yield scores by (dependent, head), of which some forbid their arcs."""
    rng = np.random.default_rng(n)
    for _ in range(25):
        scores = scale * rng.integers(-2, 3, (n + 1, n + 1)).astype(float)
        is_forbidden = rng.random(scores.shape) < rng.choice([0, 0.5])
        is_forbidden[range(1, n + 1), rng.choice(all_heads(n, True))] = False
        yield np.where(is_forbidden, -np.inf, scores)


def totals(scores, trees):
    return scores[range(1, len(scores)), np.array(trees)].sum(axis=1)


@pytest.mark.parametrize("n", [1, 2, 3, 5])
@pytest.mark.parametrize("method", ["eisner", "chu_liu_edmonds"])
def test_the_first_order_finds_a_best_tree(n, method):
    trees = all_heads(n, method == "eisner")
    for scores in matrices(n):
        found = tuple(ArcScores().solve(scores, method))
        assert found in trees
        assert totals(scores, [found]) == totals(scores, trees).max()


@pytest.mark.parametrize("n", [1, 2, 3, 5])
def test_max_marginals_are_those_of_the_best_trees_with_each_arc(n):
    trees = np.array(all_heads(n, True))
    for scores in matrices(n):
        best, found = ArcScores().solve(scores, "max_marginals")
        every = totals(scores, trees)
        assert best == every.max()
        for d, h in product(range(n), range(n + 1)):
            assert h == d + 1 or found[d, h] == every[trees[:, d] == h].max(initial=-np.inf)


@pytest.mark.parametrize("n", [1, 2, 3, 5])
@pytest.mark.parametrize("scale", [1, 25])
def test_the_matrix_tree_theorem_sums_over_trees_with_one_root(n, scale):
    trees = np.array(all_heads(n, False))
    for scores in matrices(n, scale):
        total, found = ArcScores().solve(scores, "matrix_tree")
        every = totals(scores, trees)
        assert total == pytest.approx(logsumexp(every), abs=1e-9)
        wanted = [np.bincount(heads, np.exp(every - total), n + 1) for heads in trees.T]
        np.testing.assert_allclose(found, wanted, atol=1e-9)


def features_of(tree):
    """Return the places of a tree's features under `LINES`, from the definition of its parts."""
    words, heads = [ROOT, *hashed(WORDS)], [head for head, _ in tree]
    relations, parts = [0, *hashed(RELATIONS)[[relation for _, relation in tree]]], []
    for d, h in enumerate(heads, 1):
        parts += [(0, d, NO_WORD, 0), *[(3, d, words[heads[h - 1]], relations[h])] * bool(h)]
    for h, step in product(range(len(tree) + 1), (1, -1)):
        fan = [d for d, own in enumerate(heads, 1) if own == h and (d - h) * step > 0][::step]
        parts += [(1, d, NO_WORD, 0) for d in fan[-1:]] + [(2, d, NO_WORD, 0) for d in fan[:1]]
        parts += [(2, d, words[s], relations[s]) for s, d in pairwise(fan)]
    places = []
    for kind, d, other, other_relation in parts:
        values = words[heads[d - 1]], words[d], other, relations[d], other_relation
        items = "h.word", "d.word", "o.word", "relation", "other-relation"
        places += [(2 * kind + half, tuple(zip(items, values, strict=True))) for half in (0, 1)]
    return [PLACES[key] for key in places]


class Places(dict):
    def __missing__(self, key):
        values = {item: np.array([value], np.uint32) for item, value in key[1]}
        return self.setdefault(key, int(places_of(LINES[key[0]], values, BITS)[0]))


PLACES = Places()


def random_forest(rng, n, order, projective):
    """Return a problem, a sentence with its true tree, its candidates, and all their trees."""
    words = words_in_memory([WORDS[:n]])
    lexicon = Lexicon.of(words, *cluster_words(None, words.columns["form"], 0))
    templates = [Templates([line]) for line in LINES[: 2 if order == 1 else None]]
    problem, heads = DependencyProblem(), rng.choice(all_heads(n, True)).astype(np.int32)
    problem.encoder = Encoder(lexicon, Relations(RELATIONS, 2), projective, BITS, templates)
    relations = np.where(heads, rng.integers(2, size=n), 2).astype(np.int32)
    sentences = Sentences(lexicon.table(words), words.starts, heads, relations)
    every = problem.encoder.candidates(sentences)
    kept = rng.random(len(every.table)) < (1 if n < 4 else 1.6 / n)
    kept[every.rows_of(heads, relations)] = True
    owners = np.repeat(np.arange(n), np.diff(every.offsets))[kept]
    candidates = Candidates.of(owners, n, *every.table[kept].T, every.costs[kept])
    arcs = [list(map(tuple, candidates.table[owners == k].tolist())) for k in range(n)]
    allowed = set(all_heads(n, projective))
    trees = [tree for tree in product(*arcs) if tuple(h for h, _ in tree) in allowed]
    return problem, sentences, candidates, trees


def first_order_psi(tree):
    words, relations = np.append(np.uint32(ROOT), hashed(WORDS)), hashed(RELATIONS)
    heads, numbers = np.array(tree).T
    values = {"h.word": words[heads], "d.word": words[1 : len(tree) + 1]}
    places = [places_of(x, values | {"relation": relations[numbers]}, BITS) for x in LINES[:2]]
    return np.bincount(np.concatenate(places), minlength=1 << BITS)


def second_order_psi(tree):
    return np.bincount(features_of(tree), minlength=1 << BITS)


@pytest.mark.parametrize("n", [1, 2, 3, 5])
@pytest.mark.parametrize(("order", "projective"), [(1, True), (1, False), (2, True)])
def test_parsing_and_the_oracle_are_exact_over_the_candidates(n, order, projective):
    rng, psi = np.random.default_rng(n), [first_order_psi, second_order_psi][order - 1]
    for _ in range(4):
        problem, sentences, candidates, trees = random_forest(rng, n, order, projective)
        truth, table = tuple(zip(*sentences.truth, strict=True)), np.array(list(map(psi, trees)))
        losses = np.array([problem.loss(truth, tree) for tree in trees])
        parser = Parser(problem.encoder.forest(sentences, candidates))
        oracle = problem._oracle(sentences, candidates, Pool(1))
        for w in rng.integers(-1, 2, (8, 1 << BITS)).astype(float):
            scores = table @ w
            found = candidates.table[parser.parse(w, candidates.costs)[0]].tolist()
            assert scores[trees.index(tuple(map(tuple, found)))] == scores.max()
            indices, values, bound, violation = oracle.most_violated(0, w)
            assert violation == (losses + scores).max() - psi(truth) @ w
            rival = psi(truth) - np.bincount(indices, values, len(w))
            assert ((table == rival).all(axis=1) & (losses == bound)).any()


@pytest.mark.parametrize("n", [2, 3, 5])
def test_climbing_ends_where_no_single_change_gains_and_above_all_projective_trees(n):
    rng, n_crossing = np.random.default_rng(n), 0
    for _ in range(4):
        problem, sentences, candidates, trees = random_forest(rng, n, 2, False)
        table = np.array(list(map(second_order_psi, trees)))
        is_projective = np.array([not crossing_arcs([h for h, _ in tree]) for tree in trees])
        parser = Parser(problem.encoder.forest(sentences, candidates))
        for w in rng.integers(-1, 2, (8, 1 << BITS)).astype(float):
            found = candidates.table[parser.parse(w, candidates.costs)[0]]
            at, scores = trees.index(tuple(map(tuple, found.tolist()))), table @ w
            is_near = (np.array(trees) != found).any(axis=2).sum(axis=1) <= 1
            assert scores[at] == scores[is_near | is_projective].max()
            n_crossing += not is_projective[at]
    assert n_crossing or n == 2


@pytest.mark.parametrize("projective", [True, False])
def test_the_pruner_finds_the_most_violated_of_all_trees(projective):
    rng, n = np.random.default_rng(0), 4
    sentences = random_forest(rng, n, 1, projective)[1]
    hasher = Hasher(Templates(LINES[:1]), *sentences[:2], BITS)
    oracle, trees = PrunerOracle(hasher, projective, sentences.heads), all_heads(n, projective)
    words = np.append(np.uint32(ROOT), hashed(WORDS[:n]))
    places = places_of(LINES[0], {"h.word": words, "d.word": words[:, None]}, BITS)
    losses = (np.array(trees) != sentences.heads).sum(axis=1)
    for w in rng.integers(-2, 3, (20, 1 << BITS)).astype(float):
        gains = totals(w[places], trees) - totals(w[places], [sentences.heads])
        indices, values, bound, violation = oracle.most_violated(0, w)
        assert violation == (losses + gains).max() == bound - values @ w[indices]


def test_probabilities_and_the_least_loss_are_those_of_all_trees():
    x, trees = WORDS[:3], all_trees(3, False, "ab")
    examples = [(x, trees[k]) for k in (3, 3, 17, 20, 30)]
    model = learn(examples, "dependency", method="crf", candidates=0, hash_bits=8, c=1, threads=1)
    scores = [sum(model.w[k] * v for k, v in model.problem.psi(x, y).items()) for y in trees]
    wanted = [Counter() for _ in x]
    for tree, share in zip(trees, np.exp(scores - logsumexp(scores)), strict=True):
        for own, arc in zip(wanted, tree, strict=True):
            own[arc] += share
    assert model.marginals([x])[0] == [pytest.approx(dict(own)) for own in wanted]
    gains = [sum(own[arc] for own, arc in zip(wanted, y, strict=True)) for y in trees]
    assert gains[trees.index(model.predict([x], decode="least-loss")[0])] == pytest.approx(
        max(gains)
    )


def test_crossing_arcs_are_counted_by_their_definition():
    every = all_heads(5, False)
    treebank = treebank_in_memory([(WORDS[:5], [(h, "a") for h in heads]) for heads in every])
    assert treebank.crossing_share() == sum(map(crossing_arcs, every)) / (5 * len(every))
