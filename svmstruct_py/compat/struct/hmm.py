"""svm_hmm_learn"""

import logging
from dataclasses import replace

import numpy as np

from svmstruct_py.compat import data
from svmstruct_py.compat.program import Call, Flag, Program, whole
from svmstruct_py.compat.struct import flags as struct_flags
from svmstruct_py.compat.struct import learn as struct_learn
from svmstruct_py.compat.struct.hmm_classify import BEAM, COUNTS
from svmstruct_py.console import messages
from svmstruct_py.core.dataset import Consumable
from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.objective import Objective, dot
from svmstruct_py.core.pool import Pool
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.problems.sequence import SequenceProblem
from svmstruct_py.problems.sequence.corpus import Corpus
from svmstruct_py.problems.sequence.layout import Layout
from svmstruct_py.problems.text_models.exporting import to_text_model

log = logging.getLogger(__name__)

# After training with a beam, one exact pass gives the objective, if it takes at most this.
MOST_EXACT_STEPS = 2e10


@messages(quiet=True)
def learn(call: Call) -> None:
    if call["-t"]:
        raise UsageError(
            "-t must be 0: this model has no place for a kernel. `svmstruct learn` has."
        )
    if call["--e"] > call["--t"]:
        raise UsageError("--e must not be above --t.")
    orders = {"transition_order": call["--t"], "emission_order": call["--e"]}
    problem = SequenceProblem(beam=call["--b"], **orders)
    source, plan = struct_learn.begin(call)
    with Pool() as pool:
        corpus, n_features = _read_corpus(call, source, pool)
        n_steps = len(corpus.labels) * len(corpus.labels.names) ** (call["--t"] + 1)
        kept = corpus if call["--b"] and n_steps <= MOST_EXACT_STEPS else None
        examples = Consumable(corpus)
        del corpus
        model, solution = struct_learn.train(source, problem, examples, plan, pool)
        if call["--b"] and kept is None:
            log.warning("pval comes from the beam, so it may be below the true objective.")
        elif kept is not None:
            slacks = problem.exact_slacks(kept, model.w, plan.rule, pool)
            objective = Objective(call["-c"], plan.rule, kept.costs / len(kept))
            primal = objective.primal(dot(model.w, model.w), slacks)
            mean = objective.mean_slack(slacks)
            solution = replace(
                solution, certificate=replace(model.certificate, primal=primal, mean_slack=mean)
            )
    struct_learn.finish(call, solution, to_text_model(model, n_features))


def _read_corpus(call: Call, source: Source, pool: Pool) -> tuple[Corpus, int]:
    """Return the examples and their highest feature id."""
    lines, labels = data.read_training(source, pool)
    tags, starts = data.numbered_classes(source, lines, np.trunc(labels)), lines.group_starts()
    corpus = Corpus(Layout("svmhmm"), lines.vectors, starts, tags, np.ones(len(starts) - 1))
    n_features = data.highest_id(lines)
    counts = COUNTS.format(len(corpus), len(lines), n_features, len(tags.names))
    call.say(f"Reading training examples...{counts}done")
    return corpus, n_features


svm_hmm_learn = Program(
    learn,
    "Trains a tagger on TRAIN: a token a line, tags from 1, and a qid for each sequence.",
    struct_flags.FILES,
    {
        **struct_flags.learner_flags(Flag(whole, 1, "the loss: wrong tokens", (1,)), 4),
        "--t": Flag(whole, 1, "the order of the transitions", range(4)),
        "--e": Flag(whole, 0, "the order of the emissions", range(2)),
        **BEAM,
    },
)
