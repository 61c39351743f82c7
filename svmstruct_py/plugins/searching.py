"""A plug-in's search, held against the outputs that it or `classify` has given before."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from svmstruct_py.core.errors import HookError
from svmstruct_py.core.objective import Violation, dot
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.inference.plugin.hook_oracle import Answers, HookOracle, unpacked
from svmstruct_py.plugins.batches import as_batch, in_batches, part_of
from svmstruct_py.plugins.hooks import INFER, Hooks, search_hook

# A search may miss by this share of the terms of a score, as one in single precision does.
TOLERANCE = 1e-5
MEND = "Mend the search, or set exact = False if it is approximate."

# A number, and the indices and values of a vector.
Found = tuple[float, Indices, Floats]


class TrainingSet:
    """The examples, as the hooks take them. `first` is the first one's number."""

    def __init__(self, hooks: Hooks, examples: Sequence[tuple[Any, Any]], first: int) -> None:
        self.hooks, self.first = hooks, first
        self.inputs, self.outputs = map(list, zip(*examples, strict=True))

    @cached_property
    def completed(self) -> list[Any]:
        """The true outputs, with any latent variables as they are at the start."""
        return self.hooks.first_completions(self.inputs, self.outputs)

    @cached_property
    def truths(self) -> list[bytes]:
        return self.vectors(self.completed)

    def vectors(self, outputs: list[Any]) -> list[bytes]:
        batches = zip(in_batches(self.inputs), in_batches(outputs), strict=True)
        return [vector for xs, ys in batches for vector in self.hooks.packed_psis(xs, ys)]

    def require_no_loss(self, completed: list[Any]) -> None:
        batches = zip(in_batches(self.outputs), in_batches(completed), strict=True)
        losses = [loss for ys, own in batches for loss in self.hooks.losses(ys, own)]
        if len(wrong := np.flatnonzero(losses)):
            what = f"true output {self.first + wrong[0]}"
            what += " with its latent variables" * self.hooks.is_latent
            raise HookError(f"the hook loss gives {losses[wrong[0]]:g}, not 0, for {what}.")

    def answers(self, hook: str, has_loss: bool, *more: Any) -> Answers:
        batch = partial(self._batch, hook) if has_loss and self.hooks.has_batch(hook) else None
        given = self.inputs, self.outputs, hook != "classify", more
        return Answers(self.hooks, hook, *given, has_loss, batch)

    @cached_property
    def _batches(self) -> tuple[Any, Any]:
        return as_batch(self.inputs), as_batch(self.outputs)

    def _batch(self, hook: str, examples: Indices, w: Floats) -> tuple[list[float], list[bytes]]:
        xs, ys = (partial(part_of, each, examples) for each in self._batches)
        found = self.hooks.outputs(hook, xs(), *[ys()] * (hook != "classify"), w)
        return self.hooks.losses(ys(), found), self.hooks.packed_psis(xs(), found)


class Search:
    """The better output is always used. If the problem says that it is exact, a miss is an error.

    Without a `rule`, the search is `classify`, and any other output than the truth is a mistake.
    `changed` has the examples whose `truths` differ from those of the search before.
    """

    changed: Indices | None = None

    def __init__(
        self, data: TrainingSet, rule: Violation | None, truths: list[bytes] | None = None
    ) -> None:
        self.data, self.hooks, self.rule = data, data.hooks, rule
        self.can_classify = rule is not None and not self.hooks.lacks("classify")
        if truths is None:
            truths = data.truths
            if rule:
                data.require_no_loss(data.completed)
        hook = search_hook(rule) if rule else "classify"
        self.oracle = HookOracle(
            data.answers(hook, rule is not None, *[rule] * bool(rule and rule.squared)),
            data.answers("classify", True) if self.can_classify else None,
            truths,
            [()] * len(truths) if rule else None,
            rule or Violation(),
            partial(self._is_miss, "an output that it returned before")
            if self.hooks.problem.exact
            else None,
        )

    def find(self, example: int, w: Floats) -> Found:
        """Return an output's loss, and Ψ(x, truth) - Ψ(x, output)."""
        return _parts(self.oracle.find(example, w))

    def audit(self, w: Floats, slacks: Floats) -> Floats:
        """Return the slacks that a pass of the search found, raised to those of the predictions."""
        if not self.can_classify or self.oracle.consults_predictions:
            return slacks
        slacks = slacks.copy()
        for example, violation, cut in self.oracle.beaten(w, slacks):
            if self._is_miss("the output of the hook classify", example, w, slacks[example], cut):
                self.oracle.consults_predictions = True
            slacks[example] = violation
        return slacks

    def imputed(self, w: Floats) -> "Search | None":
        """Return the search under the latent variables that w prefers, unless they are these."""
        data, earlier = self.data, self.oracle
        completed = self.hooks.completions(data.inputs, data.outputs, w)
        if self.rule:
            data.require_no_loss(completed)
        found = data.vectors(completed)
        changed = [k for k, old in enumerate(earlier.truths) if self._gains(k, old, found[k], w)]
        if not changed:
            return None
        following = Search(data, self.rule, list(earlier.truths))
        following.changed, oracle = np.array(changed), following.oracle
        oracle.consults_predictions = earlier.consults_predictions
        if oracle.known and earlier.known:
            oracle.known[:] = earlier.known
        for example in changed:
            oracle.truths[example] = found[example]
            if oracle.known:
                oracle.known[example] = ()
        return following

    def _gains(self, example: int, old: bytes, new: bytes, w: Floats) -> bool:
        if old == new:
            return False
        before, after = (values * w[indices] for indices, values in map(unpacked, (old, new)))
        gain = float(after.sum() - before.sum())
        terms = np.abs(before).sum() + np.abs(after).sum()
        if gain < -TOLERANCE * terms and self.hooks.problem.exact:
            raise HookError(
                f"the hook {INFER} missed the best latent variables of example "
                f"{self.data.first + example}: its answer scores {after.sum():.6g}, "
                f"but earlier ones score {before.sum():.6g}.\n{MEND}"
            )
        return gain > 0

    def _is_miss(self, name: str, example: int, w: Floats, own: float, cut: bytes) -> bool:
        assert self.rule is not None
        loss, indices, values = _parts(cut)
        vectors = (indices, values), unpacked(self.oracle.truths[example])
        terms = sum(dot(np.abs(numbers), np.abs(w[places])) for places, numbers in vectors)
        violation = self.rule(loss, -dot(values, w[indices]))
        if violation - own <= TOLERANCE * self.rule(loss, terms):
            return False
        if self.hooks.problem.exact:
            hook = search_hook(self.rule)
            hook = search_hook(Violation(squared=True)) if self.hooks.lacks(hook) else hook
            hook += "_batch" * self.hooks.has_batch(hook)
            raise HookError(
                f"the hook {hook} missed the most violated output of example "
                f"{self.data.first + example}: its answer needs a slack of {own:.6g}, but {name} "
                f"needs {violation:.6g}.\n{MEND}"
            )
        return True


def _parts(cut: bytes) -> Found:
    indices, values = unpacked(cut)
    return float(values[0]), indices[1:], values[1:]
