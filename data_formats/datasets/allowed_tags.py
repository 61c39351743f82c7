"""The tags that each token of another file may take: a line a token, with tags or a wildcard."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.data_formats.datasets.columns import DOCUMENT_MARK
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded

ONE_A_TOKEN = "Give a line for each token, with its allowed tags, or * for any."


class AllowedTags:
    """Keeps step with the batches of `tokens`. If it has blank lines, they part the sentences."""

    def __init__(self, source: Source, tokens: Source) -> None:
        self.source, self.tokens = source, tokens
        self._lines = self._read()
        self._n_read, self._has_breaks = 0, False

    def take(self, token_lines: Indices, starts: Indices) -> tuple[Coded, Indices]:
        """Return the next tokens' fields, as tuples, and their lines in this file."""
        rows = list(islice(self._lines, len(token_lines)))
        numbers = np.array([row[0] for row in rows], np.int64)
        breaks = np.array([row[1] for row in rows], bool)
        opens = np.isin(np.arange(len(rows)), starts)
        if not self._n_read:
            breaks[:1] = opens[:1] = False
        must_match = np.logical_or.accumulate(breaks) | self._has_breaks
        for at in np.flatnonzero((breaks != opens) & must_match)[:1]:
            here = "a sentence starts here, but not" if breaks[at] else "no blank line comes "
            here += "" if breaks[at] else "before this one, but a sentence starts"
            message = f"the files do not line up: {here} at {self.tokens.name}:{token_lines[at]}."
            raise self.source.error(numbers[at], message, ONE_A_TOKEN)
        self._n_read += len(rows)
        self._has_breaks |= bool(breaks.any())
        if len(rows) < len(token_lines):
            ended = f"{self.source.name} ends after {counted(self._n_read, 'token')}"
            message = f"no allowed tags for this token: {ended}."
            raise self.tokens.error(token_lines[len(rows)], message, ONE_A_TOKEN)
        return Coded.of(row[2] for row in rows), numbers

    def finish(self) -> None:
        if row := next(self._lines, None):
            ended = f"{self.tokens.name} ends after {counted(self._n_read, 'token')}"
            raise self.source.error(row[0], f"one line too many: {ended}.", ONE_A_TOKEN)

    def _read(self) -> Iterator[tuple[int, bool, tuple[str, ...]]]:
        """Yield each token's line, whether a break comes before it, and its fields."""
        after_break = False
        for chunk in self.source.chunks():
            for number, line in enumerate(chunk.text.split(b"\n")[:-1], chunk.first_line):
                fields = line.split()
                is_break = not fields or fields[0] == DOCUMENT_MARK
                if not is_break:
                    yield number, after_break, tuple(map(bytes.decode, fields))
                after_break = is_break
