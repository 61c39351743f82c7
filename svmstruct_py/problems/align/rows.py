"""The two rows of an alignment, and the path that the kernels use in their place."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svmstruct_py.cython_ext.base.arrays import Codes, Mask
from svmstruct_py.data_formats.datasets.alignments import GAPS

Rows: TypeAlias = tuple[str, str]
# One move for each column, numbered as in gotoh.pxd.
Path: TypeAlias = NDArray[np.uint8]
PAIR, FIRST, SECOND = range(3)
UTF32 = ("utf-32-le", "surrogatepass")


class Translation(dict[int, Any]):
    """A table for `str.translate` that fills itself in."""

    def __init__(self, function: Callable[[str], str]) -> None:
        self.function = function

    def __missing__(self, point: int) -> str | None:
        self[point] = found = self.function(chr(point)) or None
        return found


def _capital(character: str) -> str:
    """A letter such as ß, whose capital is two letters, stays one."""
    forms = (character.lower().upper(), character.lower(), character)
    return "" if character in GAPS else next(form for form in forms if len(form) == 1)


CAPITALS = Translation(_capital)
KINDS = Translation(lambda c: "-" if c in GAPS else "a" if c.islower() else "A")


def letters_of(row: str) -> str:
    """Return a row without what it says of an alignment: no gaps, and no lower case."""
    return row.translate(CAPITALS)


def code_points(text: str) -> Codes:
    return np.frombuffer(text.encode(*UTF32), "<i4").astype(np.int32)


def path_of(rows: Sequence[str], marked: bool = False) -> tuple[Path, Mask]:
    """Return the path of two rows of one length, and which of its columns are pairs that count.

    If `marked`, a pair with a lower-case letter does not count. Columns of two gaps are dropped.
    """
    kinds = np.array([np.frombuffer(row.translate(KINDS).encode(), np.uint8) for row in rows])
    kinds = kinds[:, (kinds != ord("-")).any(axis=0)]
    path = (FIRST * (kinds[1] == ord("-")) + SECOND * (kinds[0] == ord("-"))).astype(np.uint8)
    return path, (kinds == ord("A")).all(axis=0) if marked else path == PAIR


def rows_of(sequences: Sequence[str], path: Path) -> Rows:
    rows = np.full((2, len(path)), ord("-"), "<i4")
    rows[0, path != SECOND], rows[1, path != FIRST] = map(code_points, sequences)
    return rows[0].tobytes().decode(*UTF32), rows[1].tobytes().decode(*UTF32)


def count_found(truth: Path, counted: Mask, found: Path) -> int:
    """Count the pairs of `truth` that count, and that `found` has too."""
    true_partners, partners = (np.cumsum(path != FIRST)[path != SECOND] for path in (truth, found))
    is_paired = counted[truth != SECOND] & (found[found != SECOND] == PAIR)
    return int(np.count_nonzero(is_paired & (true_partners == partners)))
