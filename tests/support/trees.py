"""Random treebanks, and every tree that a grammar gives a sentence."""

from functools import cache
from itertools import pairwise

import numpy as np

from svmstruct_py.data_formats.datasets.trees import Tree, format_tree
from svmstruct_py.problems.parse.rules import PHRASE, ROOT, TAG


def random_tree(rng, n_words):
    """Two labels and two tags, with flat phrases and unary chains that may repeat a label."""

    def brackets(start, end):
        n_labels = rng.choice([0, 1, 2], p=[0.6, 0.3, 0.1] if end - start == 1 else [0, 0.85, 0.15])
        own = [(str(rng.choice(["A", "B"])), start, end) for _ in range(n_labels)]
        if end - start == 1:
            return own
        n_cuts = min(rng.choice([1, 2], p=[0.7, 0.3]), end - start - 1)
        cuts = [start, *sorted(rng.choice(range(start + 1, end), n_cuts, False).tolist()), end]
        return own + [each for a, b in pairwise(cuts) for each in brackets(a, b)]

    words, tags = (rng.choice(list(names), n_words).tolist() for names in ("uvw", "xy"))
    return Tree(words, tags, brackets(0, n_words))


def as_example(tree):
    return list(zip(tree.words, tree.tags, strict=True)), format_tree(tree)


def all_trees(rules, words, tag_choices):
    """Expand the rules from the top down, with no chart of best scores."""

    @cache
    def tops(symbol, start, end):
        found = []
        for top, bottom, uppers in rules.chains:
            labels = (*uppers, bottom[1]) if bottom[0] == PHRASE else uppers
            own = [(label, start, end) for label in labels]
            if top == symbol:
                found += [(tags, own + inner) for tags, inner in bottoms(bottom, start, end)]
        return found

    def bottoms(symbol, start, end):
        if symbol[0] == TAG:
            return [([symbol[1]], [])] * (end - start == 1 and symbol[1] in tag_choices[start])
        return [
            (a[0] + b[0], a[1] + b[1])
            for parent, left, right in rules.rules
            if parent == symbol
            for split in range(start + 1, end)
            for a in tops(left, start, split)
            for b in tops(right, split, end)
        ]

    return [Tree(words, tags, brackets) for tags, brackets in tops(ROOT, 0, len(words))]


def treebank(rng, lengths):
    return [as_example(random_tree(rng, n)) for n in lengths]


def candidates(problem, examples, x):
    seen = {pair for sentence, _ in examples for pair in sentence}
    retag = problem.settings["retag"]
    tags = [{tag} | {t for w, t in seen if w == word and retag} for word, tag in x]
    return list(map(format_tree, all_trees(problem.encoder.rules, [word for word, _ in x], tags)))


def dense(problem, x, y):
    vector = np.zeros(problem.size_psi)
    psi = problem.psi(x, y)
    vector[list(psi)] = list(psi.values())
    return vector
