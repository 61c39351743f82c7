"""svm_multiclass_learn"""

import numpy as np

from svmstruct_py.compat import data
from svmstruct_py.compat.kernel_flags import kernel_settings
from svmstruct_py.compat.program import Call, Flag, Program, tuning, whole
from svmstruct_py.compat.struct import flags as struct_flags
from svmstruct_py.compat.struct import learn as struct_learn
from svmstruct_py.compat.struct.multiclass_classify import CLASS_MARGIN
from svmstruct_py.console import messages
from svmstruct_py.core.dataset import Consumable
from svmstruct_py.core.pool import Pool
from svmstruct_py.problems.multiclass.problem import MulticlassProblem
from svmstruct_py.problems.text_models.exporting import to_text_model
from svmstruct_py.problems.vector.examples import LabelledVectors


@messages(quiet=True)
def learn(call: Call) -> None:
    problem = MulticlassProblem(loss=("zero-one", "squared")[call["-l"]], **kernel_settings(call))
    source, plan = struct_learn.begin(call)
    with Pool() as pool:
        lines, labels = data.read_training(source, pool)
        classes = data.numbered_classes(source, lines, np.floor(labels + CLASS_MARGIN))
        n_features = data.highest_id(lines)
        call.say(
            f"Reading training examples... ({len(lines)} examples) done",
            f"Training set properties: {n_features} features, {len(classes.names)} classes",
        )
        examples = Consumable(LabelledVectors(lines.vectors, classes, np.ones(len(lines))))
        del lines, labels, classes
        model, solution = struct_learn.train(source, problem, examples, plan, pool)
    struct_learn.finish(call, solution, to_text_model(model, n_features))


LOSS = Flag(whole, 0, "the loss: 0 is 100 for a wrong class, 1 the squared difference", (0, 1))
svm_multiclass_learn = Program(
    learn,
    "Trains a multiclass SVM on TRAIN, whose classes count from 1.",
    struct_flags.FILES,
    struct_flags.learner_flags(LOSS, 4) | tuning("--"),
)
