"""svm_learn"""

import logging
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from svmstruct_py.compat import data
from svmstruct_py.compat.kernel_flags import (
    DOT_PRODUCT,
    KERNEL_FLAGS,
    TREE_FLAGS,
    kernel_settings,
    tree_kernel,
    with_kernel_flags,
)
from svmstruct_py.compat.light import modes as light_modes
from svmstruct_py.compat.light.classify import format_both_classes
from svmstruct_py.compat.light.estimates import distances_from_origin
from svmstruct_py.compat.light.leave_one_out import leave_one_out_errors
from svmstruct_py.compat.light.report import Result, say_leave_one_out, say_summary
from svmstruct_py.compat.program import VERBOSITY, Call, Flag, Program, real, tuning, whole
from svmstruct_py.console import messages
from svmstruct_py.core.certificate import Stopping
from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.core.objective import Violation
from svmstruct_py.core.options import resolve
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.sparse_vector import dense
from svmstruct_py.core.statistics import run_alone
from svmstruct_py.core.task import Fit, Margins, Task
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.text.scan_svmlight import round_to_single
from svmstruct_py.data_formats.datasets import forests, svmlight
from svmstruct_py.data_formats.datasets.svmlight_scan import read_comments
from svmstruct_py.data_formats.errors import blaming_file
from svmstruct_py.data_formats.io.output import check_writable, write_file
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.models.alphas import write_alphas
from svmstruct_py.data_formats.models.text_model import LIGHT_602, LIGHT_TK, TREE_TYPE, TextModel
from svmstruct_py.data_formats.records import Vectors
from svmstruct_py.features.ids import FeatureIds
from svmstruct_py.features.kernels.kernel import KERNEL_OPTIONS, Kernel
from svmstruct_py.features.kernels.spaces import Embedding, embed_alone
from svmstruct_py.learners.svm.learner import Svm, SvmSolution
from svmstruct_py.problems.text_models.exporting import save_text_model
from svmstruct_py.problems.vector.inequalities import Hinges, Inequalities
from svmstruct_py.training.job import warn_if_unfinished
from svmstruct_py.training.plan import Plan
from svmstruct_py.training.solving import solve

log = logging.getLogger(__name__)

MOST_ITERATIONS = 20_000
LEAST_GAP = 2e-4
TRANSDUCTIVE_TOLERANCE = 0.001


@messages(quiet=True)
def learn(call: Call) -> None:
    train, path = call.files
    _check(call)
    check_writable(path, [train, *filter(None, [call["-y"]])])
    if call["-a"]:
        check_writable(call["-a"], [train, path])
    source = Source(train)
    comments = read_comments(source)
    with Pool() as pool:
        if has_trees := call["-t"] == TREE_TYPE:
            from svmstruct_py.compat.light import trees

            with blaming_file(source.name):
                lines, labels, points = trees.read_training(call, source)
            highest, embed = points.highest_id, partial(trees.embed, points)
        else:
            if forests.holds_forests(source):
                hint = "Give -t 5, and -C V for the vectors alone."
                raise source.error(None, "these are SVM-light-TK's lines, with trees.", hint)
            lines, labels = data.read_training(source, pool)
            lines = _as_written(lines, call["-c"])
            highest, embed = data.highest_id(lines), partial(_embed, call, lines.vectors)
        reading = f"Reading examples into memory...OK. ({len(lines)} examples read)"
        call.say("Scanning examples...done", reading)
        if light_modes.is_transductive(call, labels):
            check_writable(call["-l"], [train, path, *filter(None, [call["-a"]])])
        with blaming_file(source.name):
            result = _train(call, source, lines, labels, embed, pool)

    coefficients = result.stated.by_line(result.alphas, len(lines))
    support = np.flatnonzero(coefficients)
    header = {"highest": highest, "threshold": -result.intercept}
    header["documents"] = len(lines) * (2 if call["-z"] == "r" else 1)
    version = LIGHT_TK if has_trees else LIGHT_602
    text = TextModel(version, header, coefficients[support], lines.vectors.take(support))
    text = text._replace(comments=[comments.get(n, b"") for n in lines.numbers[support].tolist()])
    if light_modes.is_transductive(call, labels):
        confidences = _confidences(result, np.flatnonzero(labels == 0))
        write_file(call["-l"], [format_both_classes(confidences.tolist())])
    if call["-a"]:
        signed = result.alphas * result.stated.signs
        write_alphas(call["-a"], coefficients if call["-z"] == "s" else signed)
        call.say("Writing alpha file...done")
    save_text_model(path, with_kernel_flags(text, call))
    call.say("Writing model file...done")


def _check(call: Call) -> None:
    for key in ("-j", "-e"):
        if call[key] <= 0:
            raise UsageError(f"{key} must be above 0.")
    if call["-i"] > 1 and call["-z"] == "r":
        raise UsageError(f"-i {call['-i']} drops misclassified examples, and regression has none.")
    if call["-i"] and call["-z"] in "os":
        log.warning("-i has no effect with -z %s, as in the original.", call["-z"])
        call["-i"] = 0
    (tree_kernel if call["-t"] == TREE_TYPE else kernel_settings)(call)


def _as_written(lines: svmlight.Lines, c: float) -> svmlight.Lines:
    """Round the values to a model's eight digits, where a large α would magnify the difference."""
    values = lines.vectors.values
    if values is None or not c or c * max(values.max(initial=1), -values.min(initial=0)) ** 2 < 100:
        return lines
    scales = 10 ** (7 - np.floor(np.log10(np.abs(values) + (values == 0))))
    round_to_single(values := np.round(values * scales) / scales)
    return replace(lines, vectors=replace(lines.vectors, values=values))


def _embed(
    call: Call, vectors: Vectors, stated: Inequalities, reorders: bool, pool: Pool
) -> tuple[Embedding, Floats]:
    """Return the oracle's rows, by inequality if it `reorders`, and the inequalities' lengths."""
    own, rows = kernel_settings(call), run_alone(FeatureIds.learn(lambda _: vectors)).rows(vectors)
    settings, as_kernel = (resolve(KERNEL_OPTIONS, each, "") for each in (own, own or DOT_PRODUCT))
    if reorders:
        embedding = embed_alone(stated.rows(rows), as_kernel, pool)
    else:
        embedding = embed_alone(rows, settings, pool)
    kernel = run_alone(Kernel.fitted(as_kernel, lambda _: rows))
    return embedding, distances_from_origin(rows, kernel, stated)


def _train(
    call: Call,
    source: Source,
    lines: svmlight.Lines,
    labels: Floats,
    embed: Callable[[Inequalities, bool, Pool], tuple[Embedding, Floats]],
    pool: Pool,
) -> Result:
    mode, stated, starts = call["-z"], light_modes.state(call, source, lines, labels), None
    if mode == "s":
        light_modes.read_start(call, stated)  # checked, but shared slacks start from 0
        stated, starts = light_modes.group_by_slack(source, lines, stated)
    embedding, radii = embed(stated, mode == "s", pool)
    c = call["-c"]
    if not c:
        if not radii.any():
            raise InputError("every vector is 0, so C has no default.", hint="Give -c.")
        c = float(radii.mean() ** -2)
        call.say(f"Setting default regularization parameter C={c:.4f}")

    # With the unit 1 the library's C multiplies the mean slack, where ours multiplies the sum.
    hinges = Hinges(embedding, 1.0, 0.0, mode in "cr" and call["-b"] != 0, Violation())
    if starts is not None:
        solution, fit = _share_slacks(call, hinges, stated, starts, c, pool)
    else:
        tolerance = call["-e"]
        if light_modes.is_transductive(call, labels):
            tolerance = min(tolerance, TRANSDUCTIVE_TOLERANCE)
        # Under a large C, scores within the tolerance may still be far from the optimum's.
        stopping = Stopping(None, max(tolerance / 2, LEAST_GAP), MOST_ITERATIONS, tolerance)
        plan = Plan.of(Svm, c * len(stated), stopping, solver="coordinate")
        solution = _solve(light_modes.make_task(call, hinges, stated, labels), plan, pool)
        assert solution.fit is not None
        fit = solution.fit
    warn_if_unfinished(solution.certificate)
    result = Result(replace(stated, signs=fit.margins.signs), solution, fit, radii, starts)
    say_summary(call, result, labels, embedding.matrix)
    if call["-x"] and mode in "cp" and result.allows_leave_one_out(call, labels):
        say_leave_one_out(call, result, leave_one_out_errors(hinges, stated, fit, plan, pool))
    return result


def _solve(task: Task, plan: Plan, pool: Pool) -> SvmSolution:
    solution = solve(task, plan, pool)
    assert isinstance(solution, SvmSolution)
    return solution


def _share_slacks(
    call: Call, hinges: Hinges, stated: Inequalities, starts: Indices, c: float, pool: Pool
) -> tuple[SvmSolution, Fit]:
    """-e bounds the mean slack here, so it is tightened to stand in for a bound on each."""
    n_slacks = len(starts) - 1
    epsilon = call["-e"] / (1 if c == math.inf else math.sqrt(n_slacks))
    plan = Plan.of(Svm, c * n_slacks, Stopping(epsilon, None, MOST_ITERATIONS))
    solution = _solve(hinges.shared_task(stated, starts), plan, pool)
    alphas, scores = dense(solution.w)[:-1].clip(0), solution.point.w[:-1]
    margins = Margins(hinges.embedding.rows, stated.signs, stated.bounds, stated.costs, 0, False)
    return solution, Fit(margins, scores, alphas, np.zeros(len(alphas), bool))


def _confidences(result: Result, unlabelled: Indices) -> Floats:
    """Return the scores, but for a support vector 0.999 to 0.499, falling as its α grows."""
    alphas, signs = result.alphas[unlabelled], result.stated.signs[unlabelled]
    scaled = signs * (0.999 - alphas / (2 * (alphas.max() or 1)))
    return np.where(alphas > 0, scaled, result.fit.scores[unlabelled])


svm_learn = Program(
    learn,
    "Trains an SVM on TRAIN.",
    {"TRAIN": None, "MODEL": "svm_model"},
    {
        "-v": VERBOSITY,
        "-z": Flag(
            str,
            "c",
            "c classes, r regression, p preferences, o inequalities, s with sid",
            tuple("crpos"),
        ),
        "-c": Flag(
            real, 0, "C; 0 is 1 / (mean |x|)^2, and Inf the hard margin", low=0, high=math.inf
        ),
        "-j": Flag(real, 1, "multiplies the cost of errors on positives"),
        "-b": Flag(whole, 1, "0 fixes the bias at 0"),
        "-w": Flag(real, 0.1, "half the width of the tube in regression", low=0),
        "-e": Flag(real, 0.001, "by how much a score may miss the conditions for an optimum"),
        **KERNEL_FLAGS,
        **TREE_FLAGS,
        "-i": Flag(
            whole,
            0,
            "drop examples and retrain: 1 those at their bound, 2 errors, 3 singly",
            range(4),
        ),
        "-x": Flag(whole, 0, "1 adds leave-one-out estimates"),
        "-o": Flag(real, 1, "rho of the xi-alpha estimates", low=0),
        "-k": Flag(whole, 0, "their search depth; only 0 is computed", low=0, high=100),
        "-p": Flag(real, None, "the share of positives among the lines labelled 0", high=1),
        "-l": Flag(str, "trans_predictions", "gets the labels found for those lines"),
        "-a": Flag(str, None, "gets the alphas"),
        "-y": Flag(str, None, "has alphas to start from"),
        **tuning("-q", "-n", "-m", "-h", "-f", "-#"),
    },
)
