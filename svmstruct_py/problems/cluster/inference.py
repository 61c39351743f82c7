"""Which search suits an input, and predicting with each."""

import numpy as np

from svmstruct_py.core.dataset import TrainingData
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.statistics import Fitting, Greatest
from svmstruct_py.cython_ext.base.arrays import Codes, Floats
from svmstruct_py.cython_ext.inference.partition.merging import merge_greedily
from svmstruct_py.cython_ext.inference.partition.pair_graph import PairGraph
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.problems.cluster.inputs import Input
from svmstruct_py.problems.cluster.relaxation import Relaxation, rounded

# The most connected items for the LP: in training, and in prediction.
LP_TRAINING, LP_PREDICTION = 60, 120
# It is the default up to this many, if the training set has at most so many pairs.
LP_DEFAULT, LP_DEFAULT_PAIRS = 30, 5_000


def choose_search(has_texts: bool, n_pairs: int, loss: str | None) -> Fitting[str]:
    if loss == "links" or (loss is None and has_texts):
        return "tree"
    if loss == "muc" or n_pairs > LP_DEFAULT_PAIRS:
        return "greedy"
    largest = yield lambda data: Greatest(max(x.largest_group() for x in data.examples.inputs))
    return "lp" if largest.value <= LP_DEFAULT else "greedy"


def require_lp_sizes(data: TrainingData) -> None:
    for x in data.examples.inputs:
        require_lp_size(x, LP_TRAINING)


def require_lp_size(x: Input, limit: int) -> None:
    if (size := x.largest_group()) > limit:
        message = Message(
            "{search:lp} takes at most {} connected {}s, and here are {:,}.", limit, x.noun, size
        )
        raise InputError(message, x.place[0], x.place[1], Message("Give {search:greedy}."))


def best_partition(search: str, graph: PairGraph, scores: Floats) -> Codes:
    """Return the first item of each item's cluster."""
    if search == "tree":
        links, linked = graph.best_links(scores), np.zeros(graph.n_pairs, bool)
        linked[links[links >= 0]] = True
        return graph.closure(linked)
    if search == "lp":
        return rounded(graph, scores, Relaxation(graph).solve(scores))
    return merge_greedily(graph, scores)
