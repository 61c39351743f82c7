"""What each of svm_learn's modes asks of the library."""

import logging
import math

import numpy as np

from svmstruct_py.compat.program import Call
from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.datasets.svmlight import Lines
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.models.alphas import read_alphas
from svmstruct_py.data_formats.records import grouped
from svmstruct_py.problems.vector import inequalities, revisions
from svmstruct_py.problems.vector.inequalities import Hinges, Inequalities

log = logging.getLogger(__name__)

DROPPED = {1: "bounded", 2: "wrong", 3: "worst"}


def is_transductive(call: Call, labels: Floats) -> bool:
    return call["-z"] == "c" and not labels.all()


def state(call: Call, source: Source, lines: Lines, labels: Floats) -> Inequalities:
    mode, factor = call["-z"], call["-j"]
    if mode == "c":
        _warn_of_one_class(source, labels, call["-b"] != 0)
        return inequalities.classification(labels > 0, lines.costs, factor)
    if mode == "r":
        return inequalities.regression(labels, lines.costs, factor, call["-w"])
    if mode == "p":
        pairs = inequalities.preferences(labels, lines.qids, factor * lines.costs)
        call.say(f"Constructing {len(pairs)} rank constraints...done.", level=0)
        if not len(pairs):
            raise source.error(None, "no query has two lines with different labels.")
        return pairs
    return Inequalities(np.ones(len(labels)), labels, factor * lines.costs)


def read_start(call: Call, stated: Inequalities) -> Floats | None:
    if call["-y"] and call["-z"] in "cos":
        return read_alphas(Source(call["-y"]), len(stated))
    return None


def make_task(call: Call, hinges: Hinges, stated: Inequalities, labels: Floats) -> Task:
    start = read_start(call, stated)
    if is_transductive(call, labels):
        if call["-i"] or call["-c"] == math.inf:
            raise UsageError("lines with the label 0 go with neither -i nor -c Inf.")
        share = None if call["-p"] is None or call["-p"] < 0 else call["-p"]
        return revisions.revised_task(
            hinges, revisions.transduction(stated, labels == 0, share), start
        )
    if call["-i"]:
        return revisions.revised_task(
            hinges, revisions.without_errors(stated, DROPPED[call["-i"]]), start
        )
    return hinges.task(stated, start)


def group_by_slack(
    source: Source, lines: Lines, stated: Inequalities
) -> tuple[Inequalities, Indices]:
    """Return the inequalities in the order of their sids, and where each sid starts."""
    if not lines.sids.all():
        hint = "-z s needs sid: on each line, from 1."
        raise source.error(lines.numbers[lines.sids.argmin()], "the line has no sid.", hint)
    order, starts = grouped(lines.sids)
    if (stated.costs != 1).any():
        log.warning("cost: and -j have no effect with -z s, as in the original.")
    return Inequalities(stated.signs, stated.bounds[order], np.ones(len(order)), order), starts


def _warn_of_one_class(source: Source, labels: Floats, has_bias: bool) -> None:
    if not labels.any():
        raise source.error(None, "every label is 0, which means unlabelled here.")
    if (labels >= 0).all() or (labels <= 0).all():
        zeros = (
            "" if labels.all() else " The label 0 means unlabelled here: write -1 for a negative."
        )
        result = ", so the model will always predict it" if has_bias else ""
        log.warning("%s has only one class%s.%s", source.name, result, zeros)
