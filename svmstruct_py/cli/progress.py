"""Training progress: a bar on a terminal, and sparse lines elsewhere."""

import math
import shutil
import sys

import click

from svmstruct_py.core.certificate import Iteration
from svmstruct_py.data_formats.errors import counted

BAR_WIDTH = 20
SECONDS_BETWEEN_LINES = 10


def gap_text(primal: float, dual: float) -> str:
    return f"gap {max(primal - dual, 0) / (abs(primal) or 1):.2%}"


class Progress:
    """The gap shrinks about geometrically, so the bar follows its logarithm."""

    def __init__(self) -> None:
        self.on_terminal = sys.stderr.isatty()
        self.first_excess: float | None = None
        self.filled = self.n_steps = 0
        self.last_line = 0.0

    def __call__(self, step: Iteration) -> None:
        text = f"iteration {step.iteration}: "
        if step.finished is not None:
            text = f"{step.finished:.0%} of the labels: "
        self.n_steps += 1
        if step.dual is None:
            text += f"{counted(step.mistakes or 0, 'mistake')}, "
        else:
            if step.primal:
                text += f"{gap_text(step.primal, step.dual)}, primal {step.primal:.6g}, "
            text += f"dual {step.dual:.6g}, "
        text += f"{step.seconds:.1f} s"
        if self.on_terminal:
            line = f"[{self._bar(step):<{BAR_WIDTH}}] {text}"
            click.echo(
                f"\r{line[: shutil.get_terminal_size().columns - 1]}\x1b[K", nl=False, err=True
            )
        elif self.n_steps.bit_count() == 1 or step.seconds > self.last_line + SECONDS_BETWEEN_LINES:
            self.last_line = step.seconds
            click.echo(text, err=True)

    def close(self) -> None:
        if self.on_terminal:
            click.echo("\r\x1b[K", nl=False, err=True)

    def _bar(self, step: Iteration) -> str:
        if step.finished is not None:
            self.filled = round(BAR_WIDTH * step.finished)
        elif step.dual is None:
            self.filled = min(step.iteration, BAR_WIDTH)
        elif step.primal is not None and step.allowed_gap:
            excess = math.log(max((step.primal - step.dual) / step.allowed_gap, 1))
            self.first_excess = self.first_excess or excess
            share = 1 - excess / self.first_excess if self.first_excess else 1
            self.filled = max(self.filled, round(BAR_WIDTH * share))
        return "#" * self.filled
