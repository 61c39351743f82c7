"""The lines that svm_learn prints about its solution."""

import logging
import math
from dataclasses import dataclass

import numpy as np

from svmstruct_py.compat.light.classify import percent
from svmstruct_py.compat.light.estimates import xi_alpha_errors
from svmstruct_py.compat.light.modes import is_transductive
from svmstruct_py.compat.program import Call
from svmstruct_py.core.kernel_matrix import KernelMatrix
from svmstruct_py.core.sparse_vector import dense
from svmstruct_py.core.task import Fit
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.learners.svm.learner import SvmSolution
from svmstruct_py.problems.vector.inequalities import Inequalities

log = logging.getLogger(__name__)


@dataclass(eq=False, repr=False)
class Result:
    """`radii` holds each inequality's distance from the origin. `starts` groups shared slacks."""

    stated: Inequalities
    solution: SvmSolution
    fit: Fit
    radii: Floats
    starts: Indices | None

    @property
    def alphas(self) -> Floats:
        assert self.fit.alphas is not None
        return self.fit.alphas

    @property
    def intercept(self) -> float:
        return float(dense(self.solution.w)[-1])

    def allows_leave_one_out(self, call: Call, labels: Floats) -> bool:
        if is_transductive(call, labels) or call["-i"]:
            reason = "-i or unlabelled lines"
        elif call["-z"] == "c" and min(np.sum(labels > 0), np.sum(labels < 0)) < 2:
            reason = "fewer than two examples of a class"
        else:
            return True
        log.warning("-x 1 is skipped: it does not go with %s.", reason)
        return False


def say_summary(call: Call, result: Result, labels: Floats, matrix: KernelMatrix | None) -> None:
    mode, fit, point = call["-z"], result.fit, result.solution.point
    slacks, is_support = fit.slacks, result.alphas > 0
    if result.starts is not None:
        slacks = np.maximum.reduceat(slacks, result.starts[:-1])
    certificate, squared_norm = result.solution.certificate, max(point.squared_norm, 0)
    violation = point.violation
    if violation == math.inf:  # shared slacks have no such figure, but their mean has
        violation = max(certificate.primal - certificate.dual, 0) / certificate.c
    wrong = fit.margins.signs * fit.scores <= 0

    counts = f"Number of SV: {is_support.sum()}"
    if call["-i"]:
        n_dropped = np.sum((fit.margins.weights == 0) & (result.stated.costs > 0))
        counts += f" (plus {n_dropped} inconsistent examples)"
    elif mode == "s":
        counts += f"\nNumber of non-zero slack variables: {np.sum(slacks > call['-e'])}"
        counts += f" (out of {len(slacks)})"
    else:
        counts += f" (including {fit.bounded.sum()} at upper bound)"
    loss = f"L1 loss: loss={slacks[slacks > call['-e']].sum():.5f}"
    norm = f"Norm of weight vector: |w|={math.sqrt(squared_norm):.5f}"
    longest = math.sqrt(fit.margins.squared_lengths(matrix).max(initial=0))
    errors = f"{wrong.sum()} misclassified, " if mode in "cp" else ""
    call.say(
        f"Optimizing...done. ({certificate.iterations} iterations)",
        f"Optimization finished ({errors}maxdiff={violation:.5f}).",
        f"Runtime in cpu-seconds: {call.seconds():.2f}",
        *((norm, counts, loss) if mode in "os" else (counts, loss, norm)),
        f"Norm of longest example vector: |x|={longest:.5f}",
    )
    if mode in "cp":
        dimension = 1 + squared_norm * result.radii[is_support].max(initial=0) ** 2
        call.say(f"Estimated VCdim of classifier: VCdim<={dimension:.5f}")
        if not (call["-i"] or is_transductive(call, labels)):
            _say_xi_alpha(call, result)
    call.say(f"Number of kernel evaluations: {matrix.sources.n_evaluations if matrix else 0}")


def say_leave_one_out(call: Call, result: Result, errors: Mask) -> None:
    for name, rate in _rates(result, errors).items():
        call.say(f"Leave-one-out estimate of the {name}: {name}={rate}")


def _say_xi_alpha(call: Call, result: Result) -> None:
    if call["-k"]:
        log.warning("-k %d is not available, so the xi-alpha estimates have depth 0.", call["-k"])
    started = call.seconds()
    errors = xi_alpha_errors(result.alphas, result.fit.slacks, result.radii.max(), call["-o"])
    call.say(
        "Computing XiAlpha-estimates...done",
        f"Runtime for XiAlpha-estimates in cpu-seconds: {call.seconds() - started:.2f}",
    )
    for name, rate in _rates(result, errors).items():
        bound = f"{name}{'<=' if name == 'error' else '=>'}{rate}"
        call.say(f"XiAlpha-estimate of the {name}: {bound} (rho={call['-o']:.2f},depth=0)")


def _rates(result: Result, errors: Mask) -> dict[str, str]:
    positive = result.stated.signs > 0
    hits, false_alarms = int(np.sum(positive & ~errors)), int(np.sum(~positive & errors))
    return {
        "error": percent(int(errors.sum()), len(errors)),
        "recall": percent(hits, int(positive.sum())),
        "precision": percent(hits, hits + false_alarms),
    }
