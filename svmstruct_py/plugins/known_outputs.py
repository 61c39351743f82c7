"""A plug-in's search, held against the outputs that it or `classify` has given before."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from svmstruct_py.core.errors import HookError
from svmstruct_py.core.objective import Violation, dot
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.plugins.hooks import Hooks, Sparse, difference, search_hook
from svmstruct_py.plugins.problem import Problem

# For each example. The one that was longest ago the most violated gives way.
MOST_KNOWN = 8
# A search may miss by this share of the terms of a score, as one in single precision does.
TOLERANCE = 1e-5

# A number, and the indices and values of a vector.
Found = tuple[float, Indices, Floats]


class CheckedSearch:
    """An output is its loss, and Ψ(x, truth) - Ψ(x, output). `first` is the first example's number.

    The better output is always used. If the problem says that it is exact, a miss is an error.
    """

    def __init__(
        self,
        hooks: Hooks,
        examples: Sequence[tuple[Any, Any]],
        truths: Sequence[Sparse],
        rule: Violation,
        first: int,
    ) -> None:
        self.hooks, self.examples, self.truths = hooks, examples, truths
        self.rule, self.first = rule, first
        self.known: list[list[Found]] = [[] for _ in truths]
        self.can_classify = type(hooks.problem).classify is not Problem.classify
        self.consults_classify = False  # in every search, once that has been seen to help

    def find(self, example: int, w: Floats) -> Found:
        x, y = self.examples[example]
        found = self._facts(example, self.hooks.search(x, y, w, self.rule))
        own = max(self._violation(found, w), 0)  # the truth is an output too
        if self.consults_classify:
            self._remember(example, self._predicted(example, w))
        best, most = found, own
        for other in self.known[example]:
            if (violation := self._violation(other, w)) > most:
                best, most = other, violation
        if best is not found:
            self._is_miss(example, w, own, best, "an output that it returned before")
        if most > 0:
            self._remember(example, best)
        return best

    def audit(self, w: Floats, slacks: Floats) -> Floats:
        """Return the slacks that a pass of the search found, raised to those of the predictions."""
        if not self.can_classify or self.consults_classify:
            return slacks
        slacks, w = slacks.copy(), w.view()
        w.flags.writeable = False
        for example in range(len(self.truths)):
            predicted = self._predicted(example, w)
            if (violation := self._violation(predicted, w)) > slacks[example]:
                name = "the output of the hook classify"
                if self._is_miss(example, w, slacks[example], predicted, name):
                    self.consults_classify = True
                self._remember(example, predicted)
                slacks[example] = violation
        return slacks

    def _facts(self, example: int, output: Any) -> Found:
        x, y = self.examples[example]
        loss = self.hooks.loss(y, output)
        return loss, *difference(self.truths[example], self.hooks.psi(x, output))

    def _predicted(self, example: int, w: Floats) -> Found:
        return self._facts(example, self.hooks.output("classify", self.examples[example][0], w))

    def _violation(self, output: Found, w: Floats) -> float:
        loss, indices, values = output
        return self.rule(loss, -dot(values, w[indices]))

    def _remember(self, example: int, output: Found) -> None:
        loss, indices, values = output
        others = [
            each
            for each in self.known[example]
            if each[0] != loss
            or each[2].tobytes() != values.tobytes()
            or each[1].tobytes() != indices.tobytes()
        ]
        self.known[example] = [output, *others[: MOST_KNOWN - 1]]

    def _is_miss(self, example: int, w: Floats, own: float, other: Found, name: str) -> bool:
        vectors = other[1:], self.truths[example]
        terms = sum(dot(np.abs(values), np.abs(w[indices])) for indices, values in vectors)
        if (violation := self._violation(other, w)) - own <= TOLERANCE * self.rule(other[0], terms):
            return False
        if self.hooks.problem.exact:
            raise HookError(
                f"the hook {self._hook()} missed the most violated output of example "
                f"{self.first + example}: its answer needs a slack of {own:.6g}, but {name} needs "
                f"{violation:.6g}.\nMend the search, or set exact = False if it is approximate."
            )
        return True

    def _hook(self) -> str:
        hook = search_hook(self.rule)
        is_own = getattr(type(self.hooks.problem), hook) is not getattr(Problem, hook)
        return hook if is_own else search_hook(Violation(squared=True))
