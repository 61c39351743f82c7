"""A sentence a line: its words, a tab, and as many tags."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

from svmstruct_py.data_formats.datasets.sample import Sample
from svmstruct_py.data_formats.datasets.tokens import (
    DATA_LINE,
    LABEL_NAMES,
    SETTING,
    WORD_NAMES,
    Dialect,
    Like,
    Predicted,
    Sentences,
    head,
    plain_name,
    short_lines,
)
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.io.source import Chunk, Source

# So many may outnumber the words, if those are letters.
FEW_TAGS = 200


@dataclass(frozen=True)
class TagLines(Dialect):
    """The columns are the word and its tag, or the word alone."""

    format: ClassVar[str] = "taglines"

    @property
    def by_line(self) -> bool:
        return True

    @property
    def bars_notes(self) -> str:
        return "has no place in a line of tags; give the sentences as JSON Lines"

    def usual_label(self) -> int | None:
        return 1

    def scan(self, source: Source, chunk: Chunk, columns: Sequence[int]) -> Sentences:
        def each() -> Iterator[tuple[int, list[list[str]]]]:
            for number, parts in _lines(source, chunk):
                if self.width > 1 and (n_words := len(parts[0])) != len(parts[1]):
                    counts = counted(n_words, "word"), counted(len(parts[1]), "tag")
                    raise source.error(number, "the line has {}, but {}.".format(*counts))
                yield number, [parts[column] for column in columns]

        return Sentences.of(chunk, len(columns), each())

    def write(self, sentences: Sentences, predicted: Predicted) -> bytes:
        lines = sentences.chunk.text.split(b"\n")
        columns = sentences.fields.column(0).tolist(), list(map(str, predicted.labels.tolist()))
        for start, end in pairwise(sentences.starts.tolist()):
            line = "\t".join(" ".join(column[start:end]) for column in columns)
            lines[sentences.numbers[start] - sentences.chunk.first_line] = line.encode()
        return b"\n".join(lines)


def recognise(sample: Sample) -> str | None:
    counts = [[len(part.encode().split()) for part in line.split("\t")] for line in sample.data]
    n_paired = sum(len(each) == 2 and each[0] == each[1] > 1 for each in counts)
    return "taglines" if 2 * n_paired > len(counts) else None


def dialect(source: Source, like: Like | None = None) -> TagLines:
    """With `like`, the file may have the words alone."""
    lines = list(_lines(source, Chunk(head(source, like and DATA_LINE), 1)))
    words, tags = ({x for _, parts in lines for x in parts[side]} for side in (0, 1))
    found = TagLines(2 if tags else 1, line=lines[0][0] if lines else 0)
    if not like and len(tags) > max(3 * len(words), FEW_TAGS):
        message = "what is before the tab looks like tags, and what follows like words."
        raise source.error(found.line, message, "Put the words first.")
    return found


def _lines(source: Source, chunk: Chunk) -> Iterator[tuple[int, list[list[str]]]]:
    """Yield the words and the tags of each line that is no comment or header."""
    for number, line in short_lines(source, chunk):
        before, tab, after = line.strip().partition(b"\t")
        words, tags = ([field.decode() for field in part.split()] for part in (before, after))
        is_comment = not tab and SETTING.match(before)
        is_header = (
            len(words) == len(tags) == 1
            and plain_name(words[0]) in (*WORD_NAMES, "sentence")
            and plain_name(tags[0]) in LABEL_NAMES
        )
        if words and not is_comment and not is_header:
            yield number, [words, tags]
