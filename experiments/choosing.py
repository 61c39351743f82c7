"""Choose among runs on label sets, by measures that `svmstruct evaluate` does not have.

A candidate is a run's path without its ending, and its setting in words. Ties keep the first.
"""

import json
from collections.abc import Sequence

import click
import numpy as np

from experiments.reuters import read_sets, write_sets
from experiments.step import start, write_lines, write_report
from svmstruct_py import Source, load
from svmstruct_py.core.evaluation import Counts
from svmstruct_py.data_formats.datasets.label_lists import read_label_lists
from svmstruct_py.data_formats.datasets.label_scores import read_label_scores
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.problems.multilabel import MultilabelProblem
from svmstruct_py.problems.multilabel.sets import as_mask, labels_of

Candidates = Sequence[tuple[str, str]]
candidate_option = click.option("--candidate", "candidates", nargs=2, multiple=True, required=True)


@click.group()
def main() -> None:
    pass


@main.command("macro-f1")
@candidate_option
@click.option("--gold", "golds", multiple=True, help="A held-out file.")
@click.option("--ending", "endings", multiple=True, help="That of a run's predictions for it.")
@click.option("--each/--shared", help="A setting for each label, or one for all.")
@click.argument("output")
def macro_f1(
    candidates: Candidates, golds: Sequence[str], endings: Sequence[str], each: bool, output: str
) -> None:
    """Write the best test predictions, by each label's F1 over the held-out files together."""
    true_sets = [read_sets(path)[1] for path in golds]
    held_out = [[_predicted(run + ending) for ending in endings] for run, _ in candidates]
    final = [_predicted(f"{run}.predictions") for run, _ in candidates]
    labels = labels_of(*true_sets, *final, *(sets for own in held_out for sets in own))
    truth, table = np.vstack([as_mask(sets, labels) for sets in true_sets]), []
    for own in held_out:
        found = np.vstack([as_mask(sets, labels) for sets in own])
        sums = (mask.sum(axis=0) for mask in (truth, found, truth & found))
        table.append(Counts("label", [], *sums).f1())
    best = int(np.mean(table, axis=1).argmax())
    chosen = np.argmax(table, axis=0) if each else np.full(len(labels), best)
    masks = [as_mask(sets, labels) for sets in final]
    write_report(output, setting=candidates[best][1])
    write_sets(output, np.column_stack([masks[k][:, j] for j, k in enumerate(chosen)]), labels)


@main.command("break-even")
@candidate_option
@click.argument("held_out")
@click.argument("test")
@click.argument("output")
def break_even(candidates: Candidates, held_out: str, test: str, output: str) -> None:
    """Write the micro-averaged break-even point on TEST of the run that is best on HELD_OUT."""
    sets = read_sets(held_out)[1]
    run, setting = max(candidates, key=lambda own: _break_even(f"{own[0]}-held-out", sets))
    write_report(output, setting=setting)
    write_lines(output, [json.dumps({"break_even": _break_even(run, read_sets(test)[1])})])


def _predicted(path: str) -> Coded:
    fields = Coded.of(line.partition(" ")[0] for _, line in Source(path).lines())
    return read_label_lists(Source(path), fields, np.arange(len(fields)) + 1)


def _break_even(run: str, sets: Coded) -> float:
    """Each label is predicted as often as it is true, so precision equals recall."""
    problem, labels = load(f"{run}.model").problem, labels_of(sets)
    assert isinstance(problem, MultilabelProblem)
    truth, columns = as_mask(sets, labels), problem.labels.encode(Coded.of(labels.names))
    scores = read_label_scores(Source(f"{run}.predictions"))[:, columns] * (columns >= 0)
    places = np.argsort(np.argsort(-scores, axis=0, kind="stable"), axis=0)
    return float(np.sum(truth & (places < truth.sum(axis=0))) / max(truth.sum(), 1))


if __name__ == "__main__":
    start(main)
