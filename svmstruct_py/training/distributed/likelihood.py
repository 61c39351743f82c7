"""The CRF over shards. Its loss and gradient are the sums of theirs, and the leader has L-BFGS."""

import math
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from svmstruct_py.core.statistics import Counts, merge
from svmstruct_py.core.task import LikelihoodTask
from svmstruct_py.cython_ext.api.likelihood import Likelihood, Support, tables_of
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.learners.crf.penalty import Penalty
from svmstruct_py.learners.crf.posterior import NegativeLogPosterior
from svmstruct_py.training.distributed.member import Member
from svmstruct_py.training.distributed.team import Vector


class LikelihoodMember(Member):
    def task(self) -> LikelihoodTask:
        """The whole training set is one example, with the default C of them all."""
        own: LikelihoodTask = self.shards[0].task
        scale = replace(own.scale, strength=own.scale.strength * self.outline.n_examples)
        likelihood = cast(Likelihood, SharedLikelihood(self))
        return replace(own, likelihood=likelihood, costs=np.ones(1), scale=scale)

    def seen(self, table: int) -> tuple[Counts, Indices]:
        found = []
        for task in (shard.task for shard in self.shards):
            seen, counts = task.likelihood.seen(np.flatnonzero(task.costs), table)
            found.append((Counts(places := np.flatnonzero(seen), np.ones_like(places)), counts))
        own: tuple[Counts, Indices] = merge(found)
        return self.team.collect(own)

    def truths(self, exponent: int) -> Vector:
        sums, price = np.zeros(self.size), self.c / self.outline.n_examples
        for task in (shard.task for shard in self.shards):
            task.likelihood.add_truths(price * task.costs, exponent, sums)
        return self.team.collect(Vector(sums))

    def restrict(self, bits: NDArray[np.uint8]) -> None:
        """With no penalty and no truth, a shard's objective is its part of Σ price log Z."""
        kept = np.unpackbits(bits, count=self.size).view(bool)
        for shard in self.shards:
            if shard.solver is None:
                c = self.c * len(shard.task.costs) / self.outline.n_examples
                task = replace(shard.task, support=kept)
                shard.solver = NegativeLogPosterior(task, c, shard.pool, Penalty(0, 0))
                shard.solver.truth = np.zeros(np.count_nonzero(kept))

    def expectations(self, x: Vector) -> tuple[float, Vector]:
        found = (shard.solver(x.values) for shard in self.shards)
        own: tuple[float, Vector] = merge([(total, Vector(sums)) for total, sums in found])
        if math.isfinite(own[0]):
            self.keep(self.shards[0].solver.support.indices, x.values)
        return self.team.collect(own)


class SharedLikelihood:
    """What L-BFGS uses of a `Likelihood`. The members know the examples and their prices."""

    row_starts = None  # dual ascent would need each example's marginals

    def __init__(self, member: LikelihoodMember) -> None:
        self.member, self.outputs = member, member.shards[0].task.likelihood.outputs
        self.is_restricted = False

    def seen(self, examples: Indices, table: int) -> tuple[Mask, Indices]:
        found, counts = self.member.ask("seen", table)
        seen = np.zeros(tables_of(self.outputs)[table][1:], bool)
        seen.flat[found.keys] = True
        return seen, counts

    def add_truths(self, prices: Floats, exponent: int, sums: Floats) -> None:
        sums += self.member.ask("truths", exponent).values

    def add_expectations(
        self, examples: Indices, prices: Floats, w: Floats, support: Support, sums: Floats
    ) -> float:
        if not self.is_restricted:
            kept = np.zeros(len(w), bool)
            kept[support.indices] = self.is_restricted = True
            self.member.ask("restrict", np.packbits(kept))
        total, expected = self.member.ask("expectations", Vector(w[support.indices]))
        sums += expected.values
        return float(total)
