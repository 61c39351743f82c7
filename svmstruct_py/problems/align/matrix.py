"""A model's scores as the whole numbers that other aligners read."""

import logging
from collections.abc import Iterator

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.errors import Message, quote
from svmstruct_py.data_formats.resources.score_matrix import format_matrix
from svmstruct_py.problems.align.aligner import Aligner

log = logging.getLogger(__name__)

# Vectorised aligners keep an entry in a signed byte.
LARGEST_ENTRY = 100


def ncbi_text(aligner: Aligner, w: Floats) -> Iterator[bytes]:
    """Return the matrix, with the gap scores that go with it as comments. Say those aloud too."""
    letters = aligner.alphabet.letters
    if aligner.context:
        hint = Message("Learn it without {context}.")
        raise InputError("a matrix cannot hold the model's scores of context.", hint=hint)
    if unfit := next((letter for letter in letters if letter.isspace() or letter == "#"), None):
        raise InputError(f"a matrix in NCBI's format cannot have the letter {quote(unfit)}.")
    matrix, gaps = aligner.bind([]).scores(w)
    if aligner.local:
        gaps = gaps[:1]
    else:
        # Every letter is in a pair or a gap, so taking the same from each changes no alignment.
        matrix, gaps = matrix - 2 * gaps.max(), gaps - gaps.max()
    with np.errstate(all="ignore"):
        unit = float(np.abs(matrix).max(initial=0) or np.abs(gaps).max() or 1) / LARGEST_ENTRY
        matrix, gaps = np.round(matrix / unit), np.round(gaps / unit)
    if not (letters and np.isfinite(matrix).all() and (np.abs(gaps) < 2**31).all()):
        raise InputError("the model's scores cannot be written as whole numbers.")
    comments = [f"Scores for {'local' if aligner.local else 'global'} alignment"]
    comments += [
        f"{kind} gaps: {int(first)} for the first column, {int(further)} for each further one"
        for kind, (first, further) in zip(("Inner", "End"), gaps, strict=False)
    ]
    log.info("\n".join(comments))
    if gaps.max() > 0:
        log.warning("a gap scores above 0, which many aligners do not allow.")
    return format_matrix(letters, matrix.astype(np.int64), comments)
