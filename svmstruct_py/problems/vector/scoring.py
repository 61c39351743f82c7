"""What the problems share that predict a number for each vector."""

from collections.abc import Iterator

from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Decoding
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.datasets.label_lines import DIGITS, format_scores
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Vectors
from svmstruct_py.plugins.problem import X, Y
from svmstruct_py.problems.base import require_format
from svmstruct_py.problems.vector.problem import VectorProblem
from svmstruct_py.problems.vector.tables import files


class ScoringProblem(VectorProblem[X, Y]):
    """A line's label is a number, and its prediction a score. w ends with the intercept."""

    # How many significant digits a prediction needs.
    digits = DIGITS

    @property
    def bias(self) -> float:
        return float(self.settings.get("bias") != "none")

    def layout(self) -> tuple[int, int]:
        return 1, 1

    def intercept(self, w: Floats) -> float:
        return float(w[-1])

    def values(self, vectors: Vectors, w: Floats, pool: Pool) -> Floats:
        return self.scores(vectors, w, pool)[:, 0] + self.intercept(w)

    def write(self, source: Source, w: Floats, pool: Pool, decoding: Decoding) -> Iterator[bytes]:
        if self.schema:
            for batch in files.read_test(source, self.schema):
                yield batch.format_numbers(self.values(batch.vectors, w, pool), self.digits)
            return
        require_format(source, self.formats())
        for lines in self.read_test(source):
            svmlight.read_grades(source, svmlight.without_placeholders(lines), required=False)
            yield format_scores(self.values(lines.vectors, w, pool), self.digits)
