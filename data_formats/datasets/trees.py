"""Penn-style bracketed trees. They are held flat, so no depth needs recursion."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from svmstruct_py.data_formats.errors import InputError, quote
from svmstruct_py.data_formats.io.paths import files_in
from svmstruct_py.data_formats.io.source import Chunk, Source

log = logging.getLogger(__name__)

MAX_DEPTH = 10_000
ROOT_LABELS = ("", "ROOT", "TOP")
TRACE = "-NONE-"
ESCAPES = str.maketrans({"(": "-LRB-", ")": "-RRB-"} | dict.fromkeys(" \t\n\v\f\r", "_"))
# A tagged word, an opening with its label, a run of closings, or anything else.
TOKEN = re.compile(
    r"\(\s*([^\s()]+)\s+([^\s()]+)\s*\)|\(\s*([^\s()]*)|(\)(?:[ \t]*\))*)|([^\s()]+)", re.ASCII
)

Bracket = tuple[str, int, int]


class Tree(NamedTuple):
    """`brackets` are (label, start, end), parents first, with neither the root nor the tags."""

    words: list[str]
    tags: list[str]
    brackets: list[Bracket]
    path: str = ""
    line: int = 0


@lru_cache(maxsize=4096)
def plain_label(label: str) -> str:
    """Drop function tags and indices, and the second of two alternatives."""
    return label if label.startswith("-") else re.split(r"(?<=.)[-=|]", label)[0]


def format_tree(tree: Tree) -> str:
    opened, closed = [""] * len(tree.words), [")"] * len(tree.words)
    for label, start, end in tree.brackets:
        opened[start] += f"({label} "
        closed[end - 1] += ")"
    pieces = zip(opened, tree.tags, tree.words, closed, strict=True)
    return f"(TOP {' '.join([f'{a}({tag} {word}{z}' for a, tag, word, z in pieces])})"


def parse_tree(text: str) -> Tree:
    """Read one tree from memory."""
    if not isinstance(text, str):
        raise InputError(f"a tree must be a bracketed string, not {text!r}.")
    found = [tree for batch in _scan([Chunk(text.encode(), 1)], None) for tree in batch]
    if len(found) != 1:
        raise InputError(f"{quote(text)} is not one tree.")
    return found[0]


def read_batches(source: Source) -> Iterator[list[Tree]]:
    """Yield the trees of a file, or of the files in and below a folder, without their traces.

    A tree of traces alone has no words.
    """
    if not os.path.isdir(source.path):
        yield from _scan(source.chunks(), source.name)
        return
    for path in files_in(source.path):
        if has_trees(file := Source(path, source._encoding)):
            yield from _scan(file.chunks(), path)


def has_trees(file: Source) -> bool:
    """Say whether to read a file of a folder, which may also hold a README."""
    start = next((text for chunk in file.preview() if (text := chunk.text.lstrip())), b"(")
    if not start.startswith(b"("):
        log.warning("%s does not start with a bracket, so it is left out.", file.name)
    return start.startswith(b"(")


def _scan(chunks: Iterable[Chunk], path: str | None) -> Iterator[list[Tree]]:
    builder, pending, line = Builder(path), "", 1
    for chunk in chunks:
        text = pending + chunk.text.decode()
        end = text.rfind(")") + 1  # a tagged word may go on in the next chunk
        yield builder.feed(text[:end], line)
        pending, line = text[end:], line + text.count("\n", 0, end)
    builder.feed(pending, line)
    if builder.open:
        raise InputError("this tree is never closed.", path, builder.line, UNBALANCED)


UNBALANCED = "Each ( needs a ). Write a bracket in a word as -LRB- or -RRB-."


class Builder:
    """The tree in progress."""

    def __init__(self, path: str | None) -> None:
        self.path, self.line = path, 0
        self.words: list[str] = []
        self.tags: list[str] = []
        self.brackets: list[Bracket] = []
        self.open: list[int] = []

    def feed(self, text: str, line: int) -> list[Tree]:
        """Return the trees that end in `text`, whose first line is `line`."""
        done, counted_to = [], 0

        def here(match: re.Match[str]) -> int:
            nonlocal line, counted_to
            line, counted_to = line + text.count("\n", counted_to, match.start()), match.start()
            return line

        for match in TOKEN.finditer(text):
            tag, word, label, closings, other = match.groups()
            if other:
                message = f"{quote(other)} is not within a tagged word, such as (NN word)."
                raise InputError(message, self.path, here(match), UNBALANCED)
            if not self.open:
                self.line = here(match)
            if closings:
                if (count := closings.count(")")) > len(self.open):
                    message = f"a ) closes nothing; the last tree began on line {self.line}."
                    raise InputError(message, self.path, here(match), UNBALANCED)
                for _ in range(count):
                    at = self.open.pop()
                    self.brackets[at] = (*self.brackets[at][:2], len(self.words))
            elif not tag:
                self._open(label)
            elif tag != TRACE:
                self.words.append(word)
                self.tags.append(tag)
            if not self.open:
                done.append(self._finish())
        return done

    def _open(self, label: str) -> None:
        if not label and self.open:
            message = "this tree is not closed where a bracket with no label opens."
            raise InputError(message, self.path, self.line, UNBALANCED)
        if len(self.open) == MAX_DEPTH:
            message = f"the tree is deeper than the limit of {MAX_DEPTH:,}."
            raise InputError(message, self.path, self.line)
        self.open.append(len(self.brackets))
        self.brackets.append((plain_label(label), len(self.words), 0))

    def _finish(self) -> Tree:
        brackets = [each for each in self.brackets if each[1] < each[2]]
        whole = (0, len(self.words))
        while brackets and brackets[0][0] in ROOT_LABELS and brackets[0][1:] == whole:
            del brackets[0]
        tree = Tree(self.words, self.tags, brackets, self.path or "", self.line)
        self.words, self.tags, self.brackets = [], [], []
        return tree
