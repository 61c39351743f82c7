"""What the formats of coreference share: documents, and mentions that are marked by brackets.

Each has `read_file(source, labelled)`, which yields documents, `format_document(document,
clusters)` and `example_starts()`. Unless `labelled`, a mark may lack its cluster's id.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from svmstruct_py.data_formats.errors import InputError, quote

# An opening, which may close at once, or a closing.
MARK = re.compile(r"\(([^()|]*)(\)?)|([^()|]*)\)")

Span = tuple[int, int]  # the first word, and one past the last


class Mark(NamedTuple):
    """A match of MARK at a word, on a line of the file. `key` is what pairs it with another."""

    word: int
    line: int
    match: re.Match[str]
    key: str


@dataclass(frozen=True)
class Document:
    """`lines` start at `first_line`, and `places` holds each word's index in them.

    Mentions are in order of their first word, the longer first. `sentences` has each one's start.
    A span that is marked twice is one mention, in its first cluster. `marked` has every marking,
    in the order in which the CoNLL-2012 scorer holds them: by cluster, as they first open.
    """

    path: str
    name: str
    first_line: int
    lines: list[str]
    places: list[int]
    words: list[str]
    sentences: list[int]
    mentions: list[Span]
    clusters: list[str]
    marked: list[tuple[Span, str]]

    def line_of(self, word: int) -> int:
        return self.first_line + self.places[word]


def in_order(span: Span) -> tuple[int, int]:
    return span[0], -span[1]


def pair_marks(path: str, marks: Iterable[Mark]) -> Iterator[tuple[Mark, Mark]]:
    """Yield each opening with its closing, as they close."""
    opened: dict[str, list[Mark]] = defaultdict(list)
    for mark in marks:
        if mark.match[1] is not None:
            opened[mark.key].append(mark)
            if not mark.match[2]:
                continue
        if not opened[mark.key]:
            message = f"{quote(mark.match[0])} closes a mention that is not open."
            raise InputError(message, path, mark.line)
        yield opened[mark.key].pop(), mark
    if unclosed := [marks[0] for marks in opened.values() if marks]:
        first = min(unclosed, key=lambda mark: (mark.word, mark.key))
        raise InputError(f"the mention {quote(first.match[0])} is never closed.", path, first.line)


def mentions_of(
    pairs: Sequence[tuple[Mark, Mark]],
) -> tuple[list[Span], list[str], list[tuple[Span, str]]]:
    """Return a document's `mentions`, `clusters` and `marked`. A mark's key is its cluster."""
    found: dict[Span, str] = {}
    members: dict[str, list[Span]] = {}
    for opening, _ in sorted(pairs, key=lambda pair: opening_order(pair[0])):
        members.setdefault(opening.key, [])
    for opening, closing in pairs:
        members[opening.key].append(span := (opening.word, closing.word + 1))
        found.setdefault(span, opening.key)
    mentions = sorted(found, key=in_order)
    marked = [(span, cluster) for cluster, spans in members.items() for span in spans]
    return mentions, [found[span] for span in mentions], marked


def opening_order(mark: Mark) -> tuple[int, bool, bool, int]:
    """The CoNLL-2012 scorer takes a word's own mentions, then its openings, then its closings."""
    return mark.word, mark.match[1] is None, not mark.match[2], mark.match.start()


def writable(mentions: Sequence[Span], clusters: Sequence[int]) -> Iterator[int]:
    """Brackets cannot show crossing mentions of one cluster, so the later gets one of its own."""
    spare = max(clusters, default=0)
    open_ends: dict[int, list[int]] = defaultdict(list)
    for (start, end), cluster in zip(mentions, clusters, strict=True):
        ends = open_ends[cluster]
        while ends and ends[-1] <= start:
            ends.pop()
        if ends and ends[-1] < end:
            yield (spare := spare + 1)
        else:
            ends.append(end)
            yield cluster
