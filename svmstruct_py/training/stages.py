"""Training the models that a problem's `fit` builds on, such as a parser's tagger."""

from svmstruct_py import registry
from svmstruct_py.core.callbacks import NOTHING
from svmstruct_py.core.certificate import Stopping
from svmstruct_py.core.objective import Violation
from svmstruct_py.core.options import resolve
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.sparse_vector import dense
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.training import loop


def train_stage(task: Task, method: str, iterations: int, pool: Pool, seed: int) -> Floats:
    """Return w after so many iterations at most, at the default C.

    A stage has no time limit, since a checkpoint and every shard need it to come out the same.
    """
    kind, c = registry.find_learner(method), task.scale.default_c(len(task.costs), Violation())
    stopping = Stopping(max_iterations=iterations).with_default()
    learner = kind(task, c, resolve(kind.options, {}, kind.name), stopping, pool, seed)
    return dense(loop.run(learner, NOTHING, None, lambda _: None).w)
