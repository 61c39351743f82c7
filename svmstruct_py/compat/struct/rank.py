"""svm_rank_learn"""

from dataclasses import replace

from svmstruct_py.compat import data
from svmstruct_py.compat.kernel_flags import kernel_settings
from svmstruct_py.compat.program import Call, Flag, Program, whole
from svmstruct_py.compat.struct import flags as struct_flags
from svmstruct_py.compat.struct import learn as struct_learn
from svmstruct_py.console import messages
from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.pool import Pool
from svmstruct_py.data_formats.records import grouped
from svmstruct_py.metrics.rankings import Pairs
from svmstruct_py.problems.rank.problem import RankProblem
from svmstruct_py.problems.rank.queries import Queries
from svmstruct_py.problems.text_models.exporting import to_text_model

LOSSES = {1: "swapped-pairs", 2: "swapped-fraction"}


@messages(quiet=True)
def learn(call: Call) -> None:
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


LOSS = Flag(whole, 1, "a query's loss: 1 its swapped pairs, 2 their fraction", tuple(LOSSES))
svm_rank_learn = Program(
    learn,
    "Trains a ranking SVM on TRAIN, whose lines are grouped by qid.",
    struct_flags.FILES,
    struct_flags.learner_flags(LOSS, 3, epsilon=0.001),
)
