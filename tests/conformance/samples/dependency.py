"""With no pruning and no tags, training has the trees and the features that parsing has."""

from support.dependencies import all_trees, as_conllu

examples = [
    (["u", "v"], [(2, "a"), (0, "root")]),
    (["v", "w"], [(0, "root"), (1, "b")]),
    (["u", "w", "v"], [(3, "a"), (1, "b"), (0, "root")]),
]
settings = {"candidates": 0, "hash_bits": 6}
text = as_conllu(examples)
disguised = as_conllu((x, [(k, "b") for k in range(len(x))]) for x, _ in examples)


def outputs(problem, x):
    return all_trees(len(x), problem.encoder.projective, "ab")
