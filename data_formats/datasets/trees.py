"""Penn-style bracketed trees. They are held flat, so no depth needs recursion."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from svmstruct_py.data_formats.datasets.sample import Sample
from svmstruct_py.data_formats.datasets.tree_comments import blanker
from svmstruct_py.data_formats.errors import InputError, counted, quote, quote_some
from svmstruct_py.data_formats.io.boundaries import Finder
from svmstruct_py.data_formats.io.paths import files_in
from svmstruct_py.data_formats.io.source import Chunk, Source

log = logging.getLogger(__name__)

MAX_DEPTH = 10_000
ROOT_LABELS = ("", "ROOT", "TOP", "S1", "VROOT")
TRACE = "-NONE-"
# CorpusSearch's nodes that are no part of the text: anywhere, and right under the root.
REMARKS, HEADINGS = ("CODE", "COMMENT"), ("ID", "METADATA", "VERSION")
# Without -NONE-, *, *-1 and *pro* are traces unless they are tagged as a symbol may be, and 0 is
# one only under a phrase, or a tag that no number has.
STARRED = re.compile(r"\*(-\d+|[^*]+\*[^*]*)?")
SYMBOL_TAG = re.compile(r"SYM|LS|HYPH|NFP|NN|UH|JJ|RB|CC|CD|IN|FW|GW|X|Z|PU|PONCT|S[A-Z]$|[^A-Z]*$")
NO_NUMBER_TAG = re.compile(r"C|P|TO|COMP|SBAR|BREAK|(CONJ|W)\w*|(N|P|ADJ|ADV|C|I)P")
ESCAPES = str.maketrans({"(": "-LRB-", ")": "-RRB-"} | dict.fromkeys(" \t\n\v\f\r", "_"))
# A tagged word, an opening with its label, a run of closings, or anything else.
NOT_A_WORD = r"|\(\s*([^\s()]*)|(\)(?:[ \t]*\))*)|([^\s()]+)"
TOKEN = re.compile(r"\(\s*([^\s()]+)\s+([^\s()]+)\s*\)" + NOT_A_WORD, re.ASCII)
# The same where words have brackets of their own, as in (NN (tea kettle)).
BRACKETED_TOKEN = re.compile(
    r"\(\s*([^\s()]+)\s*\(\s*([^\s()]+(?:[ \t]+[^\s()]+)*)\s*\)\s*\)" + NOT_A_WORD, re.ASCII
)
UNBALANCED = "Each ( needs a ). Write a bracket in a word as -LRB- or -RRB-."

Bracket = tuple[str, int, int]


class Tree(NamedTuple):
    """`brackets` are (label, start, end), parents first, with neither the root nor the tags.

    A failed parse has no words, and nor has a tree of traces alone.
    """

    words: list[str]
    tags: list[str]
    brackets: list[Bracket]
    path: str = ""
    line: int = 0


def recognise(sample: Sample) -> str | None:
    text = blanker()("\n".join(sample.lines).encode()).decode()
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    if not lines or lines[0][0] != "(":
        return None
    tagged = re.compile(r".*\([^\s()]+ [^\s()]+\)|\(\s*\(?[^\s()]*$")
    has_tagged = 2 * sum(bool(tagged.match(line)) for line in lines) > len(lines)
    is_nested = re.match(r"\(\s*[^\s()]*\s*\(([^\s()/]|\)\))", lines[0])
    return "trees" if has_tagged or is_nested else None


def example_starts() -> Finder:
    depth, without_comments = 0, blanker()

    def find(text: bytes) -> Iterator[int]:
        nonlocal depth
        text, done = without_comments(text), 0
        for match in re.finditer(rb"^[ \t\v\f]*\(|\Z", text, re.MULTILINE):
            depth += text.count(b"(", done, match.start()) - text.count(b")", done, match.start())
            done = match.start()
            if depth == 0 and match[0]:
                yield done

    return find


@lru_cache(maxsize=4096)
def plain_label(label: str) -> str:
    """Drop function tags and indices, and the second of two alternatives."""
    return label if label.startswith("-") else re.split(r"(?<=.)[-=|;]", label)[0]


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
    batches = _scan([Chunk(text.encode(), 1)], Builder(None, text, Counter()))
    found = [tree for batch in batches for tree in batch]
    if len(found) != 1:
        raise InputError(f"{quote(text)} is not one tree.")
    return found[0]


def read_batches(source: Source) -> Iterator[list[Tree]]:
    """Yield the trees of a file, or of the files in and below a folder, with only their words."""
    files: Iterable[Source] = [source]
    if os.path.isdir(source.path):
        files = filter(has_trees, (Source(p, source._encoding) for p in files_in(source.path)))
    left_out = Counter[str]()
    for file in files:
        yield from _scan(file.chunks(), Builder(file.name, start_of_trees(file), left_out))
    if left_out:
        shown = quote_some([name for name, _ in left_out.most_common()])
        nodes = counted(left_out.total(), "node")
        log.info("Left out of %s, as no words: %s (%s)", source.name, nodes, shown)


def start_of_trees(source: Source) -> str:
    """Return some of the text from its first line that is no comment on, and leave it unread."""
    texts = map(blanker(), (chunk.text for chunk in source.preview()))
    return next(filter(None, map(bytes.lstrip, texts)), b"")[: 1 << 16].decode(errors="ignore")


def has_trees(file: Source) -> bool:
    """Say whether to read a file of a folder, which may also hold a README."""
    if not (found := start_of_trees(file)[:1] in ("(", "")):
        log.warning("%s does not start with a bracket, so it is left out.", file.name)
    return found


def first_words(text: str) -> list[str]:
    """Return the words of the trees that a text starts with, which may be cut anywhere."""
    text = blanker()(text.encode()).decode()
    builder = Builder(None, text, Counter())
    try:
        builder.feed(text[: text.rfind(")") + 1], 1)
    except InputError:
        builder.words = []
    return [word for tree in builder.done for word in tree.words] + builder.words


def _scan(chunks: Iterable[Chunk], builder: "Builder") -> Iterator[list[Tree]]:
    pending, line, without_comments = "", 1, blanker()
    for chunk in chunks:
        text = pending + without_comments(chunk.text).decode()
        end = text.rfind(")") + 1  # a tagged word may go on in the next chunk
        builder.feed(text[:end], line)
        yield builder.done
        builder.done, pending, line = [], text[end:], line + text.count("\n", 0, end)
    builder.feed(pending, line)
    if builder.open:
        raise InputError("this tree is never closed.", builder.path, builder.line, UNBALANCED)


def _is_trace(tag: str, word: str) -> bool:
    """`word` is 0, or starts with a star."""
    if NO_NUMBER_TAG.fullmatch(label := plain_label(tag)):
        return True
    return bool(STARRED.fullmatch(word)) and not SYMBOL_TAG.match(label)


class Builder:
    """The tree in progress, and those that are `done`. `left_out` counts what is no word.

    `start` is some of the text, which shows whether its words have brackets of their own.
    """

    def __init__(self, path: str | None, start: str, left_out: Counter[str]) -> None:
        self.path, self.line, self.left_out = path, 0, left_out
        n_alone = len(re.findall(r"\([^\s()]+\s*\([^\s()]+\)\s*\)", start))
        n_tagged = len(re.findall(r"\([^\s()]+\s+[^\s()]+\s*\)", start))
        self.token = BRACKETED_TOKEN if n_alone > n_tagged else TOKEN
        self.done: list[Tree] = []
        self.open: list[int] = []
        self._clear()

    def _clear(self) -> None:
        self.words: list[str] = []
        self.tags: list[str] = []
        self.brackets: list[Bracket] = []
        self.is_bare = False  # nothing has followed the last opening
        self.remark_depth = 0  # of the open bracket whose content is no text
        self.has_remark = self.has_trace = False

    def feed(self, text: str, line: int) -> None:
        """`text` starts on `line`."""
        counted_to, has_spaces = 0, self.token is BRACKETED_TOKEN

        def here(match: re.Match[str]) -> int:
            nonlocal line, counted_to
            line, counted_to = line + text.count("\n", counted_to, match.start()), match.start()
            return line

        for match in self.token.finditer(text):
            tag, word, label, closings, other = match.groups()
            if other and not self.remark_depth:
                message = f"{quote(other)} is not within a tagged word, such as (NN word)."
                raise InputError(message, self.path, here(match), UNBALANCED)
            if not self.open:
                self.line = here(match)
            if closings:
                if (count := closings.count(")")) > len(self.open):
                    message = f"a ) closes nothing; the last tree began on line {self.line}."
                    raise InputError(message, self.path, here(match), UNBALANCED)
                if self.is_bare and not self.remark_depth:
                    self._check_bare(here(match))
                self._close(count)
            elif tag:
                self._add(tag, "_".join(word.split()) if has_spaces else word)
            elif not other:
                self._open(label, match)
            self.is_bare = label is not None
            if not self.open:
                self._finish()

    def _add(self, tag: str, word: str) -> None:
        if self.remark_depth or self._is_remark(tag):
            return
        if tag == TRACE:
            self.has_trace = True
        elif (word[0] == "*" or word == "0") and _is_trace(tag, word):
            self._leave_out(word)
        else:
            self.words.append(word)
            self.tags.append(tag)

    def _leave_out(self, trace: str) -> None:
        self.has_trace = True
        self.left_out[re.sub(r"-\d+$", "", trace)] += 1

    def _is_remark(self, label: str) -> bool:
        if label in REMARKS or (label in HEADINGS and self._is_under_root()):
            self.left_out[label] += 1
            self.has_remark = True
            return True
        return False

    def _is_under_root(self) -> bool:
        return len(self.open) <= 2 and all(self.brackets[at][0] in ROOT_LABELS for at in self.open)

    def _open(self, label: str, match: re.Match[str]) -> None:
        if not label and self.open and not match.string.startswith(")", match.end()):
            message = "this tree is not closed where a bracket with no label opens."
            raise InputError(message, self.path, self.line, UNBALANCED)
        if len(self.open) == MAX_DEPTH:
            message = f"the tree is deeper than the limit of {MAX_DEPTH:,}."
            raise InputError(message, self.path, self.line)
        if not self.remark_depth and self._is_remark(label):
            self.remark_depth = len(self.open) + 1
        self.open.append(len(self.brackets))
        self.brackets.append((plain_label(label), len(self.words), 0))

    def _check_bare(self, line: int) -> None:
        """A bracket with nothing in it is a failed parse, a trace, or else a word that is lost."""
        label = self.brackets[-1][0]
        if label == "0" or STARRED.fullmatch(label):
            self._leave_out(label)
        elif self.words or not self._is_under_root():
            hint = "Each tag needs its word, as in (NN word). " + UNBALANCED
            raise InputError(f"{quote(f'({label})')} has no word.", self.path, line, hint)

    def _close(self, count: int) -> None:
        for _ in range(count):
            at = self.open.pop()
            self.brackets[at] = (*self.brackets[at][:2], len(self.words))
        if len(self.open) < self.remark_depth:
            self.remark_depth = 0

    def _finish(self) -> None:
        brackets = [each for each in self.brackets if each[1] < each[2]]
        whole = (0, len(self.words))
        while brackets and brackets[0][0] in ROOT_LABELS and brackets[0][1:] == whole:
            del brackets[0]
        if self.words or self.has_trace or not self.has_remark:
            self.done.append(Tree(self.words, self.tags, brackets, self.path or "", self.line))
        self._clear()
