"""A learner from outside the package: full-batch Pegasos (Shalev-Shwartz et al. 2007).

A step mixes w with C times the mean of the most violated constraints. Every such mixture is a
feasible point of the dual, which gives the lower bound.
"""

import numpy as np

from svmstruct_py import Option
from svmstruct_py.core.learner import Bounds, Learner, Solution


class Pegasos(Learner):
    name, summary = "pegasos", "takes subgradient steps"
    options = (Option("step_scale", 2.0, "Step t has the size X / (t + X - 1).", minimum=1),)
    stochastic = False
    conformance_gap = 0.2

    def set_up(self):
        self.shares = self.task.shares(len(self.task.costs))
        self.move_to(np.zeros(self.task.oracle.size_psi), 0.0)

    def move_to(self, w, loss):
        """`loss` is Σ α Δ for the α that gives `w`."""
        self.w, self.loss = w, loss
        self.corner, self.corner_loss, self.mean_slack = np.zeros(len(w)), 0.0, 0.0
        for example, share in enumerate(self.shares):
            indices, values, bound, violation = self.task.oracle.most_violated(example, w)
            if violation > 0:
                np.add.at(self.corner, indices, self.c * share * values)
                self.corner_loss += self.c * share * bound
                self.mean_slack += share * violation

    def step(self):
        size = self.settings["step_scale"] / (self.iteration + self.settings["step_scale"] - 1)
        self.move_to(
            self.w + size * (self.corner - self.w),
            self.loss + size * (self.corner_loss - self.loss),
        )

    def bounds(self):
        half_square = float(self.w @ self.w) / 2
        return Bounds(half_square + self.c * self.mean_slack, max(self.loss - half_square, 0.0))

    def state(self):
        return {"w": self.w.copy(), "loss": self.loss}

    def restore(self, state, growth):
        self.move_to(growth * state["w"], growth * state["loss"])

    def solution(self):
        return Solution(self.w, self.certificate(self.mean_slack))
