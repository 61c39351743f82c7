"""A file's first lines, by which its format is recognised."""

import os
import re

from svmstruct_py.data_formats.io.source import Source

SAMPLE_LINES = 200
SAMPLE_WIDTH = 2000


class Sample:
    """`data` has the lines that are neither blank nor start with #, and `comments` the latter.

    Both are stripped. `lines` has all of them as they stand, with the blank ones. Each is cut to
    SAMPLE_WIDTH bytes. If `eager`, no more of a pipe is awaited once a line of data has arrived.
    """

    def __init__(self, source: Source, eager: bool = False) -> None:
        self.source, self.eager = source, eager
        self.lines: list[str] = []
        self.comments: list[str] = []
        self.data: list[str] = []
        for chunk in source.preview():
            for match in re.finditer(rb"([^\n]*)\n(\n)?\n*", chunk.text):
                line = match[1][:SAMPLE_WIDTH]
                self.lines += [line.decode(errors="ignore"), *[""] * bool(match[2])]
                if text := line.strip().decode(errors="ignore"):
                    (self.comments if text.startswith("#") else self.data).append(text)
                if len(self.data) == SAMPLE_LINES:
                    return
            if eager and self.data and not os.path.isfile(source.path):
                return

    def mostly(self, pattern: str | re.Pattern[str]) -> bool:
        """Say whether most lines of data start with a match."""
        return 2 * sum(bool(re.match(pattern, line)) for line in self.data) > len(self.data)
