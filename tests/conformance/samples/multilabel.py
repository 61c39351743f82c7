from itertools import combinations

from conformance.samples import files, vectors

X, Y = abs(vectors(7)), [list(labels) for labels in ("a", "ab", "c", "bc", "abc", "b", "ab")]
examples = list(zip(X, Y, strict=True))
text, disguised = files(map(",".join, Y), X)


def outputs(problem, x):
    return [list(labels) for size in range(4) for labels in combinations("abc", size)]
