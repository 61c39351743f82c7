from support.trees import as_example, candidates
from svmstruct_py.data_formats.datasets.trees import parse_tree

TREES = [
    "(A (x u) (y v))",
    "(B (x w) (y v))",
    "(A (B (x u) (y w)) (y v))",
    "(A (x v) (B (y w) (y u)))",
    "(B (A (x w) (y u)) (y u))",
]
examples = [as_example(parse_tree(tree)) for tree in TREES]
text = "\n".join(TREES) + "\n"
disguised = text.translate(str.maketrans("AB", "BA"))


def outputs(problem, x):
    return candidates(problem, examples, x)
