"""Running the search on pairs of sequences, within the memory that there is."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.limits import available_memory, require_memory
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.inference.alignment.alignments import Alignments
from svmstruct_py.data_formats.datasets.alignments import Pair
from svmstruct_py.data_formats.errors import Message, quote_some
from svmstruct_py.data_formats.records import offsets_of
from svmstruct_py.problems.align.alphabet import Alphabet
from svmstruct_py.problems.align.files import sequences_of
from svmstruct_py.problems.align.rows import Rows, rows_of

log = logging.getLogger(__name__)

SHORTER = "Cut the sequences into shorter pieces."


@dataclass(eq=False, repr=False)
class Aligner:
    alphabet: Alphabet
    context: int
    local: bool

    def bind(self, pairs: Sequence[Rows]) -> Alignments:
        texts, alphabet = [text for pair in pairs for text in pair], self.alphabet
        letters, starts = alphabet.encode("".join(texts)), offsets_of(list(map(len, texts)))
        size = len(alphabet.letters)
        return Alignments(letters, starts, size, alphabet.odds, self.context, self.local)

    def align(self, pairs: Sequence[Pair], w: Floats, pool: Pool) -> list[Rows]:
        """Use fewer threads if the longest pairs would not fit side by side."""
        if not pairs:
            return []
        sequences = list(map(sequences_of, pairs))
        bound, found = self.bind(sequences), list(sequences)
        needs = bound.bytes_needed(1)
        require_room(pairs, needs, SHORTER)

        def align_one(worker: Alignments, at: int) -> None:
            found[at] = rows_of(sequences[at], worker.predict(at, w))

        n_workers = min(pool.threads, len(pairs), int(available_memory() / needs.max()))
        forks = (bound.fork() for _ in range(n_workers - 1))
        try:
            pool.share(align_one, [bound, *forks], range(len(pairs)))
        except OverflowError:
            raise InputError("the model's scores overflowed.") from None
        return found

    def warn_of_unseen(self, letters: set[str], path: str) -> None:
        if unseen := sorted(letters - set(self.alphabet.letters)):
            shown = quote_some(unseen)
            log.warning(
                "%s: letters unseen in training were scored only as same or different: %s.",
                path,
                shown,
            )


def require_room(
    pairs: Sequence[Pair], needs: Floats, remedy: str | Message, threads: int = 1
) -> None:
    """`needs` are each pair's bytes. Each thread keeps the tables of its longest pair."""
    pair = pairs[int(needs.argmax())]
    n, m = map(len, sequences_of(pair))
    what = f"aligning {n:,} letters with {m:,}"
    try:
        require_memory(int(needs.max()) // 8, what, remedy)
        together = int(np.sort(needs)[-threads:].sum())
        require_memory(together // 8, f"{what}, beside other pairs,", Message("Lower {threads}."))
    except InputError as error:
        error.line = pair[0].line
        raise
