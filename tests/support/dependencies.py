"""Dependency trees, by their definitions."""

from functools import cache
from itertools import product


def descends(heads, word, ancestor):
    """`heads[k]` is the head of word k + 1."""
    for _ in range(len(heads) + 1):
        if word in (0, ancestor):
            break
        word = heads[word - 1]
    return word == ancestor


def crossing_arcs(heads):
    return sum(
        not all(descends(heads, k, h) for k in range(min(h, d) + 1, max(h, d)))
        for d, h in enumerate(heads, 1)
    )


def is_tree(heads):
    return heads.count(0) == 1 and all(descends(heads, k + 1, 0) for k in range(len(heads)))


@cache
def all_heads(n, projective):
    trees = filter(is_tree, product(range(n + 1), repeat=n))
    return [heads for heads in trees if not (projective and crossing_arcs(heads))]


def all_trees(n, projective, relations):
    return [
        list(zip(heads, names, strict=True))
        for heads in all_heads(n, projective)
        for names in product(*(relations if head else ["root"] for head in heads))
    ]


def as_conllu(examples):
    return "".join(
        "".join(
            f"{k}\t{word}\t_\t_\t_\t_\t{head}\t{relation}\t_\t_\n"
            for k, (word, (head, relation)) in enumerate(zip(x, y, strict=True), 1)
        )
        + "\n"
        for x, y in examples
    )
