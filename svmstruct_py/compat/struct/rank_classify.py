"""svm_rank_classify"""

from svmstruct_py.compat import classifier
from svmstruct_py.compat.program import Call, Program
from svmstruct_py.compat.struct.scoring import write_scores
from svmstruct_py.cython_ext.base.swaps import count_swaps


def classify(call: Call) -> None:
    grades, qids, scores = write_scores(call, classifier.open_model(call, "rank")[1])
    classifier.say_opening(call)
    if not grades:
        return
    swaps, pairs = count_swaps(scores, grades, qids)
    total_share = sum(count / max(n_pairs, 1) for count, n_pairs in zip(swaps, pairs, strict=True))
    classifier.say_losses(call, total_share, sum(map(bool, swaps)), len(swaps))
    call.say(
        "NOTE: The average loss is the share of a query's pairs that are in the wrong",
        "      order, averaged over the queries. The zero/one figure is the share of",
        "      queries with at least one such pair.",
    )
    call.say(
        f"Total Num Swappedpairs  : {sum(swaps):6d}",
        f"Avg Swappedpairs Percent: {100 * (total_share / len(swaps)):6.2f}",
        level=0,
    )


svm_rank_classify = Program(
    classify,
    "Scores each line of TEST with a model from svm_rank_learn.",
    classifier.FILES,
    classifier.STRUCT_FLAGS,
)
