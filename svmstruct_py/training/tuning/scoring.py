"""What `evaluate` would say of a model's predictions for examples in memory."""

from collections.abc import Callable, Iterable
from functools import singledispatch
from typing import Any

import numpy as np

from svmstruct_py import registry
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.labels import align, labels_in_memory
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Examples
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.datasets.trees import parse_tree
from svmstruct_py.data_formats.errors import quote_some
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.metrics.binary import Outcomes, score_binary
from svmstruct_py.metrics.brackets import score_trees
from svmstruct_py.metrics.classes import score_classes
from svmstruct_py.metrics.label_sets import score_label_sets
from svmstruct_py.metrics.numbers import score_numbers
from svmstruct_py.metrics.partitions import score_partitions
from svmstruct_py.metrics.rankings import score_rankings
from svmstruct_py.metrics.sequences import score_sequences
from svmstruct_py.plugins.adapter import as_batch
from svmstruct_py.plugins.hooks import Hooks, blaming
from svmstruct_py.plugins.problem import Problem
from svmstruct_py.problems.align import AlignProblem
from svmstruct_py.problems.align.files import Aligned
from svmstruct_py.problems.binary import BinaryProblem, options
from svmstruct_py.problems.binary.classes import find_unlabelled
from svmstruct_py.problems.cluster import ClusterProblem
from svmstruct_py.problems.cluster.inputs import Clusterings, Text, as_lists
from svmstruct_py.problems.multiclass.problem import MulticlassProblem
from svmstruct_py.problems.multilabel import MultilabelProblem
from svmstruct_py.problems.multilabel.sets import as_mask, labels_of, sets_in_memory
from svmstruct_py.problems.parse import ParseProblem
from svmstruct_py.problems.rank.problem import RankProblem, as_queries
from svmstruct_py.problems.regression.problem import RegressionProblem
from svmstruct_py.problems.sequence import SequenceProblem
from svmstruct_py.problems.sequence.corpus import Corpus, corpus_in_memory
from svmstruct_py.problems.vector import attributes
from svmstruct_py.problems.vector.classifier import Classifier, read_classes
from svmstruct_py.problems.vector.problem import LabelledVectors, labelled_vectors

MEAN_LOSS = "mean_loss"
# By problem and loss. None stands for any other loss.
MEASURES: dict[tuple[str, str | None], str] = {
    ("align", None): "q",
    ("multiclass", None): "accuracy",
    ("multilabel", None): "hamming_loss",
    ("multilabel", "f1"): "example_f1",
    ("multilabel", "macro-f1"): "macro_f1",
    ("parse", None): "f1",
    ("parse", "zero-one"): "exact_match",
    ("rank", None): "swapped_pairs",
    ("regression", None): "mean_absolute_error",
    ("sequence", None): "sequence_accuracy",
}


def read_validation(problem: Problem[Any, Any], source: Source, pool: Pool) -> Examples:
    """`problem` has read the training file, whose categories stay in force."""
    source = as_batch(problem).joined(source)
    if isinstance(problem, Classifier) and problem.attributes:
        table = attributes.read_table(source)[0]
        assert isinstance(table.tokens, Coded)
        return list(zip(table.tokens.tolist(), table.labels.tolist(), strict=True))
    if isinstance(problem, Classifier):
        return labelled_vectors(source, read_classes(source, pool))
    return as_batch(problem).read_training(source, pool)


def own_measure(problem: Problem[Any, Any]) -> str:
    """Return the measure that the problem's loss stands for. `problem` is set up."""
    if not registry.is_builtin(type(problem)) or getattr(problem, "costs", None) is not None:
        return MEAN_LOSS
    loss = problem.settings.get("loss")
    if isinstance(problem, BinaryProblem):
        is_errors = loss in ("hinge", "error-rate", "zero-one")
        return MEAN_LOSS if problem.own_loss else "accuracy" if is_errors else _key(loss)
    if isinstance(problem, SequenceProblem) and loss == "hamming":
        return "f1" if problem.scheme else "accuracy"
    if isinstance(problem, ClusterProblem):
        return "conll_f1" if problem.clusterer.encoder.format == Text.format else "pairwise_f1"
    return MEASURES.get((problem.name, loss)) or MEASURES[problem.name, None]


@singledispatch
def score(problem: Problem[Any, Any], examples: Examples, w: Floats, pool: Pool) -> Evaluation:
    hooks, (inputs, gold) = Hooks(problem), map(list, zip(*examples, strict=True))
    (frozen := w.view()).flags.writeable = False
    found = as_batch(problem).predict(inputs, frozen, pool)
    measures = hooks.call("evaluate", gold, found)
    with blaming("the result of the hook evaluate"):
        measures = {str(name): float(value) for name, value in measures.items()}
    return Evaluation({MEAN_LOSS: float(np.mean(list(map(hooks.loss, gold, found))))} | measures)


@score.register
def _(problem: BinaryProblem, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
    (inputs, labels), classes = sides(examples, labels_in_memory), problem.classes
    assert classes is not None
    known = np.flatnonzero(~find_unlabelled(labels, problem.settings["unlabelled"]))
    labels = Coded(labels.codes[known], labels.names).compacted()
    if not len(known):
        raise InputError("the validation data has no labels.")
    if len(classes.labels) == 2 and (others := classes.labels.unseen(labels.names)):
        raise InputError(f"the validation data has other classes: {quote_some(others)}.")
    found, scores = problem.decide(problem.vectors(inputs), w, pool)
    truth, predicted = classes.is_positive(labels), classes.is_positive(found)[known]
    outcomes = Outcomes(classes.negative, classes.positive, truth, predicted, scores[known, 0])
    k = options.depth(problem.settings, int(truth.sum()), len(truth))
    evaluation = score_binary(outcomes, problem.settings["beta"], k)
    if problem.own_loss:
        tn, fp, fn, tp = np.bincount(2 * truth + predicted, minlength=4)
        with blaming("the loss function"):
            evaluation.measures[MEAN_LOSS] = float(problem.own_loss(tp, fp, fn, tn))
    return evaluation


@score.register
def _(problem: MulticlassProblem, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
    inputs, labels = sides(examples, labels_in_memory)
    found = problem.decide(problem.vectors(inputs), w, pool)[0]
    return _with_costs(score_classes(*align(labels, found, numeric=True)), problem, labels, found)


@score.register
def _(problem: MultilabelProblem, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
    inputs, gold = sides(examples, sets_in_memory)
    found = sets_in_memory(problem.predict(inputs, w, pool))
    labels = labels_of(Coded.of([tuple(problem.labels.names)]), gold)
    masks = as_mask(gold, labels), as_mask(found, labels)
    occurs = (masks[0] | masks[1]).any(axis=0)
    names = [str(labels.names[k]) for k in np.flatnonzero(occurs)]
    return score_label_sets(names, masks[0][:, occurs], masks[1][:, occurs], len(labels))


@score.register
def _(problem: RegressionProblem, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
    inputs, targets = sides(examples, Coded.of)
    found = np.array(problem.predict(inputs, w, pool))
    return score_numbers(np.array(targets.tolist(), np.float64), found)


@score.register
def _(problem: RankProblem, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
    queries = as_queries(examples)
    conventions = problem.settings["gain"], problem.settings["no_relevant"]
    scores = problem.values(queries.vectors, w, pool)
    return score_rankings(queries.grades, scores, queries.starts, *conventions)


@score.register
def _(problem: SequenceProblem, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
    corpus = examples if isinstance(examples, Corpus) else corpus_in_memory(examples)
    if len(corpus.layout.inputs) != len(problem.layout.inputs):
        raise InputError("the validation data has other columns than the training data.")
    found = problem.tag(corpus.tokens, corpus.starts, w, pool, problem.penalty)
    aligned = align(corpus.labels, found, problem.labels.numeric)
    evaluation = score_sequences(*aligned, corpus.starts, problem.settings["strict"])
    # A fold may have no chunk at all.
    evaluation.measures.update({"f1": evaluation.measures.get("f1", 0.0)} if problem.scheme else {})
    return _with_costs(evaluation, problem, corpus.labels, found)


@score.register
def _(problem: ParseProblem, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
    inputs, gold = zip(*examples, strict=True)
    found = problem.predict(inputs, w, pool)
    return score_trees(list(map(parse_tree, gold)), list(map(parse_tree, found)))


@score.register
def _(problem: ClusterProblem, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
    own = Clusterings.of(examples)
    found = problem.predict([x.plain() for x in own.inputs], w, pool)
    gold = map(as_lists, own.inputs, own.truths)
    return score_partitions(zip(map(_partition, gold), map(_partition, found), strict=True))


@score.register
def _(problem: AlignProblem, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
    inputs = [x for x, _ in examples]
    found = list(zip(inputs, problem.predict(inputs, w, pool), strict=True))
    return problem.score(Aligned.of(examples), Aligned.of(found))


def _key(loss: Any) -> str:
    return str(loss).replace("-", "_")


def sides(examples: Examples, code: Callable[[Iterable[Any]], Coded]) -> tuple[Any, Coded]:
    if isinstance(examples, LabelledVectors):
        return examples.vectors, examples.labels
    return [x for x, _ in examples], code(y for _, y in examples)


def _with_costs(evaluation: Evaluation, problem: Any, gold: Coded, found: Coded) -> Evaluation:
    """A label that the fold's training lacks costs the most, whatever is predicted."""
    if (costs := getattr(problem, "costs", None)) is not None:
        true_codes, codes = problem.labels.encode(gold), problem.labels.encode(found)
        losses = np.where(true_codes < 0, costs.max(), costs[true_codes, codes])
        evaluation.measures[MEAN_LOSS] = float(losses.mean())
    return evaluation


def _partition(clusters: Iterable[Iterable[Any]]) -> dict[Any, int]:
    return {item: number for number, cluster in enumerate(clusters) for item in cluster}
