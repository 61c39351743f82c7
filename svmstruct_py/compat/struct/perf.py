"""svm_perf_learn"""

import logging
from functools import partial
from typing import Any

import numpy as np

from svmstruct_py.compat import data
from svmstruct_py.compat.kernel_flags import kernel_settings
from svmstruct_py.compat.program import Call, Flag, Program, real, tuning, whole
from svmstruct_py.compat.struct import flags as struct_flags
from svmstruct_py.compat.struct import learn as struct_learn
from svmstruct_py.compat.struct import sparse_kernel
from svmstruct_py.compat.struct.perf_classify import QUANTIFIER
from svmstruct_py.console import messages
from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.inference.vector.table_loss import QUANTIFYING
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.models.text_model import LIGHT_620
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.problems.binary import BinaryProblem
from svmstruct_py.problems.binary.options import WITH_BETA
from svmstruct_py.problems.text_models.exporting import to_text_model
from svmstruct_py.problems.vector.examples import LabelledVectors

log = logging.getLogger(__name__)

LOSSES = {
    0: "zero-one",
    1: "f1",
    2: "error-rate",
    3: "prbep",
    4: "precision-at-k",
    5: "recall-at-k",
    10: "roc-area",
    11: "average-precision",
    12: "kld",
    13: "nkld",
    16: "error-product",
    20: "gm",
    21: "nae",
    22: "q",
    23: "qacc",
    24: "qf1",
    25: "qgm",
    26: "mae",
    27: "mrae",
}
WITHOUT_BIAS = (3, 10, 11)  # it cancels
DEPTHS = {4: 0.5, 5: 2.0}
BASES = {1: "spaced", 2: "cholesky"}


@messages(quiet=True)
def learn(call: Call) -> None:
    settings = _settings(call)
    source, plan = struct_learn.begin(call)
    with Pool() as pool:
        lines, labels = data.read_training(source, pool)
        n, n_positives = len(lines), int(np.sum(labels > 0))
        n_features = data.highest_id(lines) + (call["--b"] != 0)
        call.say(
            "Reading training examples...done",
            f"Training set properties: {n_features} features, {n} examples "
            f"({n_positives} pos / {n - n_positives} neg)",
        )
        if call["-l"] in DEPTHS:
            settings["k"] = max(int(min(n_positives * (call["--p"] or DEPTHS[call["-l"]]), n)), 1)
        problem = BinaryProblem(**settings)
        signs = Coded((labels > 0).astype(np.int32), [-1, 1]).compacted()
        examples = LabelledVectors(lines.vectors, signs, np.ones(n))
        fit: struct_learn.Fitting = struct_learn.fit
        if call["-t"] and call["--t"]:
            candidates: Vectors = lines.vectors
            if call["--f"] not in (None, call.files[0]):
                candidates = data.read_training(Source(call["--f"]), pool)[0].vectors
            problem.basis = sparse_kernel.fixed_basis(
                problem, candidates, BASES[call["--t"]], call["--k"], pool
            )
        elif call["-t"] and call["-w"] == 9 and call["--i"]:
            fit = partial(
                sparse_kernel.fit_sparse, size=call["--k"], free=call["-t"] == 2 and call["--i"] > 1
            )
        model, solution = struct_learn.train(source, problem, examples, plan, pool, fit)
    text = to_text_model(model)._replace(version=LIGHT_620)
    if LOSSES[call["-l"]] in QUANTIFYING:
        text = text._replace(comments=[QUANTIFIER] * len(text.coefficients))
    struct_learn.finish(call, solution, text, highest=n_features + 1)


def _settings(call: Call) -> dict[str, Any]:
    loss, share, is_plain = call["-l"], call["--p"], call["-o"] == 2 and call["-p"] == 1
    if loss not in LOSSES:
        raise UsageError(f"-l must be one of {', '.join(map(str, LOSSES))}, not {loss}.")
    if loss == 11:
        log.warning("-l 11 is 100 (1 - AP), not scaled as in the original, so choose -c again.")
    if loss in (10, 11) and not is_plain:
        raise UsageError(f"-l {loss} needs -o 2 and -p 1.")
    if share and ((loss == 4 and share > 1) or (loss == 5 and share < 1)):
        raise UsageError("--p must be at most 1 for -l 4, and at least 1 for -l 5.")
    if "--i" in call.given and call["--i"]:
        if call["--t"]:
            raise UsageError("--t fixes the basis, so it needs --i 0.")
        if call["--i"] > 1 and call["-t"] in (1, 3) and call["-w"] == 9:
            raise UsageError(f"--i {call['--i']} needs the RBF kernel, -t 2.")
    settings = kernel_settings(call)
    settings["loss"] = "hinge" if loss == 2 and is_plain else LOSSES[loss]
    if LOSSES[loss] in WITH_BETA:
        settings["beta"] = call["-j"]
    has_bias = call["--b"] and loss not in WITHOUT_BIAS
    return settings | ({"bias_value": abs(call["--b"])} if has_bias else {"bias": "none"})


LOSS = Flag(
    whole,
    2,
    "0 zero/one, 1 F1, 2 errors, 3 PRBEP, 4 precision@k, 5 recall@k, 10 ROC area, 11 AP; "
    + ", ".join(f"{number} {name}" for number, name in LOSSES.items() if name in QUANTIFYING),
)
svm_perf_learn = Program(
    learn,
    "Trains a classifier on TRAIN for a measure over the whole sample.",
    struct_flags.FILES,
    {
        **struct_flags.learner_flags(LOSS, 9, algorithms=(0, 1, 2, 3, 4, 9)),
        "-j": Flag(real, 1, "beta of the losses 22 to 25", low=1e-6, high=1e6),
        "--b": Flag(real, 1, "the value of the bias feature; 0 for none"),
        "--p": Flag(
            real, 0, "k over the number of positives; 0 is 0.5 for -l 4, and 2 for -l 5", low=0
        ),
        "--k": Flag(
            whole, 500, "the most basis vectors, under -w 9 with a kernel or under --t", low=1
        ),
        "--i": Flag(
            whole, 2, "under -w 9: 0 no limit, 1 training vectors, 2 or 4 any", (0, 1, 2, 4)
        ),
        "--t": Flag(whole, 0, "fix the basis first: 1 evenly spaced lines, 2 Cholesky", range(3)),
        "--f": Flag(str, None, "has the candidates for --t, in place of TRAIN"),
        **tuning("--r", "--s", "-!"),
    },
)
