"""svm_multiclass_learn and svm_multiclass_classify"""

from collections.abc import Iterator

import numpy as np

from svmstruct_py.compat import classifier, data
from svmstruct_py.compat.kernel_flags import kernel_settings
from svmstruct_py.compat.program import Call, Flag, Program, tuning, whole
from svmstruct_py.compat.struct import flags as struct_flags
from svmstruct_py.core.dataset import Consumable
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.io.output import write_file
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.problems.multiclass.problem import WRONG, MulticlassProblem
from svmstruct_py.problems.vector.problem import LabelledVectors


def learn(call: Call) -> None:
    from svmstruct_py.compat.struct import learn as struct_learn
    from svmstruct_py.problems.text_models.exporting import to_text_model

    problem = MulticlassProblem(loss=("zero-one", "squared")[call["-l"]], **kernel_settings(call))
    source, plan = struct_learn.begin(call)
    with Pool() as pool:
        lines, labels = data.read_training(source, pool)
        classes = data.numbered_classes(source, lines, _class(labels))
        n_features = data.highest_id(lines)
        call.say(
            f"Reading training examples... ({len(lines)} examples) done",
            f"Training set properties: {n_features} features, {len(classes.names)} classes",
        )
        examples = Consumable(LabelledVectors(lines.vectors, classes, np.ones(len(lines))))
        del lines, labels, classes
        model, solution = struct_learn.train(source, problem, examples, plan, pool)
    struct_learn.finish(call, solution, to_text_model(model, n_features))


def classify(call: Call) -> None:
    text, model = classifier.open_model(call, "multiclass")
    problem, source = model.problem, Source(call.files[0])
    assert isinstance(problem, MulticlassProblem)
    totals = np.zeros(4)  # examples, labelled ones, wrong ones, and their loss
    form = "%d" + " %f" * len(problem.labels) + "\n"

    def predictions(pool: Pool) -> Iterator[bytes]:
        for lines, labels in data.read_test(source, svmlight.read_batches(source)):
            scores = problem.scores(lines.vectors, model.w, pool)
            found = scores.argmax(axis=1) + 1
            errors = found - _class(labels)
            losses = errors**2 if text.header["loss"] == 1 else WRONG * (errors != 0)
            totals[:] += np.array(
                [len(lines), np.sum(labels != 0), np.sum(errors != 0), losses.sum()]
            )
            yield (
                form * len(lines) % tuple(np.column_stack([found, scores]).ravel().tolist())
            ).encode()

    with Pool() as pool:
        write_file(call.files[2], predictions(pool))
    n, n_labelled, n_wrong = totals[:3].astype(int).tolist()
    classifier.say_opening(call, f" ({n} examples) ")
    if n_labelled:
        classifier.say_losses(call, totals[3], n_wrong, n)


def _class(labels: Floats) -> Floats:
    return np.floor(labels + 0.1)


LOSS = Flag(whole, 0, "the loss: 0 is 100 for a wrong class, 1 the squared difference", (0, 1))
svm_multiclass_learn = Program(
    learn,
    "Trains a multiclass SVM on TRAIN, whose classes count from 1.",
    struct_flags.FILES,
    struct_flags.learner_flags(LOSS, 4) | tuning("--"),
)
svm_multiclass_classify = Program(
    classify,
    "Writes each line's class, and then all the classes' scores.",
    classifier.FILES,
    classifier.STRUCT_FLAGS,
)
