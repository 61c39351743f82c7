"""The hooks that define a problem, modelled on SVM-struct's."""

import ast
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NoReturn, TypeAlias, TypeVar

from svmstruct_py.core.errors import HookError
from svmstruct_py.core.objective import Violation
from svmstruct_py.core.problem import ProblemBase
from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.plugins.batches import as_batch, items_of, rows_of

X = TypeVar("X")
Y = TypeVar("Y")

# {index: value}, the pair (indices, values), or a dense or SciPy sparse vector as long as w.
Vector: TypeAlias = Any
# What `classify --marginals` adds to a prediction.
PROBABILITY = re.compile(r"\t[0-9][-+.0-9e]*$")


@dataclass(frozen=True)
class Constraint:
    """The requirement `w @ vector >= bound - slack`.

    `slack` from 0 to n - 1 names a training example's slack. A larger number names an
    extra slack, shared by the constraints that give it; None is a slack of its own.
    Each extra slack is priced like an example's. A constraint has no slack, and always
    holds, if it is `hard`, or if it has the bound 0 and names no slack.
    """

    vector: Vector
    bound: float
    slack: int | None = None
    hard: bool = False

    @property
    def is_hard(self) -> bool:
        return self.hard or (self.slack is None and self.bound == 0)


class Problem(ProblemBase, Generic[X, Y]):
    """Says what Ψ, the loss and the search are. Subclass it to learn outputs of your own.

    Hooks that take `w` may run concurrently: modify neither `self` nor `w`, and do not
    keep `w`. Indices start at 0.
    """

    #: Set to False if the searches are approximate; the certificate is then an estimate.
    exact: bool = True

    def read_examples(self, source: Source) -> Iterable[tuple[X, Y | None]]:
        """Yield a file's (input, output) pairs, with None for an output that is not given."""
        self._missing("read_examples")

    def init_model(self, examples: Sequence[tuple[X, Y]]) -> None:
        """Learn what Ψ needs from the training examples, and set `size_psi`."""
        if not self.size_psi:
            self._missing("init_model")

    def psi(self, x: X, y: Y) -> Vector:
        """Return the joint feature vector: {index: value}, (indices, values), or a dense array."""
        return rows_of(self.psi_batch(as_batch([x]), as_batch([y])))[0]

    def loss(self, y: Y, candidate: Y) -> float:
        """Return the cost of predicting `candidate` when `y` is true: 0 or more, and 0 for `y`."""
        loss: float = items_of(self.loss_batch(as_batch([y]), as_batch([candidate])))[0]
        return loss

    def classify(self, x: X, w: Floats) -> Y:
        """Return the output that maximises `w @ psi(x, output)`."""
        found: Y = items_of(self.classify_batch(as_batch([x]), w))[0]
        return found

    def find_most_violated_constraint(self, x: X, y: Y, w: Floats) -> Y:
        """Return the output that most violates the rescaled margin.

        Maximises `loss(y, candidate) + w @ psi(x, candidate)` over all outputs,
        including `y`.
        """
        batch = type(self).find_most_violated_constraint_batch
        if batch is Problem.find_most_violated_constraint_batch:
            return self._search_in_general("find_most_violated_constraint", x, y, w, Violation())
        found: Y = items_of(batch(self, as_batch([x]), as_batch([y]), w))[0]
        return found

    def find_most_violated_constraint_slack(self, x: X, y: Y, w: Floats) -> Y:
        """Return the output that needs the most rescaled slack.

        Maximises `loss(y, candidate) * (1 + w @ psi(x, candidate) - w @ psi(x, y))`.
        """
        rule = Violation(rescale_slack=True)
        return self._search_in_general("find_most_violated_constraint_slack", x, y, w, rule)

    def find_most_violated_constraint_general(
        self, x: X, y: Y, w: Floats, violation: Violation
    ) -> Y:
        """Maximise `violation(loss(y, candidate), w @ psi(x, candidate) - w @ psi(x, y))`.

        Squared slacks need this hook. It also serves for either of the two above.
        """
        self._missing("find_most_violated_constraint_general")

    def infer_latent_variables(self, x: X, y: Y, w: Floats) -> Y:
        """Return the completion of `y`, as it was read, that maximises `w @ psi(x, completion)`.

        Defining this makes outputs latent in part. `psi` then gets only complete outputs, and the
        searches must return such. The `y` of `loss` and of the searches is as it was read.
        """
        self._missing("infer_latent_variables")

    def init_latent_variables(self, x: X, y: Y) -> Y:
        """Return the completion that training starts from. By default it is inferred at w = 0."""
        self._missing("init_latent_variables")

    def psi_batch(self, xs: Any, ys: Any) -> Any:
        """Return a row for each example: a dense or SciPy matrix, or (indices, values) as two.

        A list of what `psi` returns will do too. A batch is an array if its items are numbers or
        arrays of one shape, and else a list. A batch hook can stand in for its single one.
        """
        self._missing("psi")

    def loss_batch(self, ys: Any, candidates: Any) -> Any:
        """Return a loss for each example."""
        self._missing("loss")

    def classify_batch(self, xs: Any, w: Floats) -> Any:
        """Return an output for each input."""
        self._missing("classify")

    def find_most_violated_constraint_batch(self, xs: Any, ys: Any, w: Floats) -> Any:
        """Return the output that most violates the rescaled margin, for each example."""
        self._missing("find_most_violated_constraint")

    def compiled_oracle(
        self, examples: Sequence[tuple[X, Y]], violation: Violation
    ) -> Oracle | None:
        """Return an `Oracle` for these examples, which the SVM takes in place of the other hooks.

        None leaves this `violation` to them.
        """
        return None

    def initial_constraints(self, examples: Sequence[tuple[X, Y]]) -> Iterable[Constraint]:
        """Return constraints on w that hold throughout training."""
        return ()

    def weight_bounds(self) -> tuple[Any, Any]:
        """Return the lowest and highest weights: each a number, or an array of length `size_psi`.

        Training calls the other hooks only with weights that keep to them.
        """
        return -math.inf, math.inf

    def log_partition(self, x: X, w: Floats) -> tuple[float, Vector]:
        """Return log Z and the expected Ψ, where P(output) = exp(w @ psi(x, output)) / Z."""
        self._missing("log_partition")

    def classify_least_loss(self, x: X, w: Floats) -> Y:
        """Return the candidate with the least `loss(output, candidate)`, on average under P."""
        self._missing("classify_least_loss")

    def classify_n_best(self, x: X, w: Floats, k: int) -> Iterable[Y]:
        """Return the k distinct outputs with the highest scores, best first, or all if fewer."""
        self._missing("classify_n_best")

    def event_groups(self) -> Sequence[int]:
        """Take Ψ as counts of events, and return a number for each: that of its distribution.

        A generative model's weight is the logarithm of an event's share within its group.
        """
        self._missing("event_groups")

    def format_prediction(self, x: X, y: Y) -> str:
        """Return the text that `classify` writes for one example, less the final newline.

        The default is a Python literal, in which NumPy arrays become lists.
        """
        try:
            return repr(_as_literal(y))
        except TypeError:
            self._missing("format_prediction")

    def read_predictions(self, source: Source) -> Iterable[Y]:
        """Read back what `format_prediction` wrote."""
        if type(self).format_prediction is not Problem.format_prediction:
            self._missing("read_predictions")
        for number, line in source.lines():
            try:
                if line.strip():
                    yield ast.literal_eval(PROBABILITY.sub("", line.strip()))
            except (ValueError, TypeError, SyntaxError, RecursionError):
                raise source.error(number, "the prediction is not a Python literal.") from None

    def evaluate(self, gold: Sequence[Y], predicted: Sequence[Y]) -> Mapping[str, float]:
        """Return named measures. The default, `accuracy`, is the share with no loss."""
        losses = [self.loss(y, found) for y, found in zip(gold, predicted, strict=True)]
        return {"accuracy": losses.count(0) / len(losses)}

    def get_state(self) -> Mapping[str, Any]:
        """Return what `init_model` learned. Each value is a numeric array, or fit for JSON."""
        return {}

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Take back what `get_state` returned, in a process that has not seen the data."""
        if state:
            self._missing("set_state")

    def merge_states(self, states: Sequence[Mapping[str, Any]]) -> None:
        """Do what `init_model` would for all the examples, from each shard's `get_state`.

        Only a cluster needs this, and only if the shards' states differ.
        """
        self._missing("merge_states")

    def _search_in_general(self, hook: str, x: X, y: Y, w: Floats, rule: Violation) -> Y:
        general = type(self).find_most_violated_constraint_general
        if general is Problem.find_most_violated_constraint_general:
            self._missing(hook)
        return self.find_most_violated_constraint_general(x, y, w, rule)

    def _missing(self, hook: str) -> NoReturn:
        raise HookError(f"the problem {self.name} lacks the hook {hook}.")


def _as_literal(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if type(value) in (list, tuple, set):
        return type(value)(map(_as_literal, value))
    if type(value) is dict:
        return dict(map(_as_literal, value.items()))
    if value is not None and type(value) not in (str, bytes, int, float, bool):
        raise TypeError
    return value
