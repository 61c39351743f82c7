"""svm_rank_learn and svm_rank_classify"""

from dataclasses import replace

import numpy as np

from svmstruct_py.compat import classifier, data
from svmstruct_py.compat.kernel_flags import kernel_settings
from svmstruct_py.compat.program import Call, Flag, Program, whole
from svmstruct_py.compat.struct import flags as struct_flags
from svmstruct_py.compat.struct.scoring import write_scores
from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.inference.vector.pair_oracle import count_swaps
from svmstruct_py.data_formats.records import grouped
from svmstruct_py.metrics.rankings import Pairs
from svmstruct_py.problems.rank.problem import Queries, RankProblem

LOSSES = {1: "swapped-pairs", 2: "swapped-fraction"}


def learn(call: Call) -> None:
    from svmstruct_py.compat.struct import learn as struct_learn
    from svmstruct_py.problems.text_models.exporting import to_text_model

    if call["-o"] != 2 or call["-p"] != 1:
        raise UsageError("ranking needs -o 2 and -p 1.")
    problem = RankProblem(loss=LOSSES[call["-l"]], **kernel_settings(call))
    source, plan = struct_learn.begin(call)
    with Pool() as pool:
        lines, grades = data.read_training(source, pool)
        queries = Queries.of(lines.vectors, grades, *grouped(lines.qids))
        n_features = data.highest_id(lines)
        call.say(
            "Reading training examples...done",
            f"Training set properties: {n_features} features, {len(queries)} rankings, "
            f"{len(lines)} examples",
        )
        if call["-l"] == 1 and (n_pairs := Pairs.of(queries.grades, queries.starts).counts.mean()):
            epsilon = float(call["-e"] * n_pairs)
            plan = replace(plan, stopping=replace(plan.stopping, epsilon=epsilon))
            call.say(f"NOTE: Adjusted stopping criterion relative to maximum loss: eps={epsilon:f}")
        model, solution = struct_learn.train(source, problem, queries, plan, pool)
    struct_learn.finish(call, solution, to_text_model(model), highest=n_features + 1)


def classify(call: Call) -> None:
    grades, qids, scores = write_scores(call, classifier.open_model(call, "rank")[1])
    classifier.say_opening(call)
    if not len(grades):
        return
    order, starts = grouped(qids)
    pairs = Pairs.of(grades[order], starts)
    swaps = count_swaps(scores[order], starts, pairs.levels)
    shares = swaps / np.maximum(pairs.counts, 1)
    classifier.say_losses(call, shares.sum(), int(np.count_nonzero(swaps)), len(swaps))
    call.say(
        "NOTE: The average loss is the share of a query's pairs that are in the wrong",
        "      order, averaged over the queries. The zero/one figure is the share of",
        "      queries with at least one such pair.",
    )
    call.say(
        f"Total Num Swappedpairs  : {swaps.sum():6.0f}",
        f"Avg Swappedpairs Percent: {100 * shares.mean():6.2f}",
        level=0,
    )


LOSS = Flag(whole, 1, "a query's loss: 1 its swapped pairs, 2 their fraction", tuple(LOSSES))
svm_rank_learn = Program(
    learn,
    "Trains a ranking SVM on TRAIN, whose lines are grouped by qid.",
    struct_flags.FILES,
    struct_flags.learner_flags(LOSS, 3, epsilon=0.001),
)
svm_rank_classify = Program(
    classify,
    "Scores each line of TEST with a model from svm_rank_learn.",
    classifier.FILES,
    classifier.STRUCT_FLAGS,
)
