"""Reading and writing a JSON object a line, with a list of tokens and lists of their tags."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

from svmstruct_py.data_formats.datasets.tokens import (
    LABEL_NAMES,
    OPEN,
    Dialect,
    Predicted,
    Sentences,
    named,
    short_lines,
)
from svmstruct_py.data_formats.errors import counted, quote
from svmstruct_py.data_formats.io.source import Chunk, Source

Record = dict[str, Any]

# JSON can spell these, and no text file holds them.
UNWRITABLE = re.compile("[\0\ud800-\udfff]")
WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")
ONE_A_LINE = "Each line must be one JSON object. To take an array apart: jq -c '.[]' FILE"
# The fields that predictions add.
PREDICTED_TAGS, PREDICTED_SPANS = "predicted_tags", "predicted_spans"
RANK = "predicted_rank"
ADDED = re.compile(r"predicted_(tags|spans|rank|score|marginals|confidences|tokens)")


@dataclass(frozen=True)
class Records(Dialect):
    """The columns are fields: the tokens, and the lists that are as long."""

    format: ClassVar[str] = "jsonl"
    predicted: ClassVar[str] = PREDICTED_TAGS

    @property
    def by_line(self) -> bool:
        return True

    def usual_label(self) -> int | None:
        found = [1] if self.width == 2 else named(self.style.names, LABEL_NAMES)
        return found[0] if len(found) == 1 else None

    def scan(self, source: Source, chunk: Chunk, columns: Sequence[int]) -> Sentences:
        names = [self.style.names[column] for column in columns]

        labels = self.style.names[1:] if self.label is None else [self.style.names[self.label]]
        readers = [_tags if x in labels and x != self.predicted else _strings for x in names]

        def lists(number: int, record: Record) -> list[list[str]]:
            found = [
                read(source, number, record, x) for read, x in zip(readers, names, strict=True)
            ]
            for name, each in zip(names, found, strict=True):
                if len(each) != len(found[0]):
                    entries = counted(len(each), "entry", "entries")
                    message = (
                        f"{quote(name)} has {entries}, but {quote(names[0])} has {len(found[0])}."
                    )
                    raise source.error(number, message)
            return found

        each = self.examples(source, chunk, columns)
        return Sentences.of(chunk, len(names), ((at, lists(at, record)) for at, record in each))

    def examples(
        self, source: Source, chunk: Chunk, columns: Sequence[int]
    ) -> Iterator[tuple[int, Record]]:
        """Yield the records, but of predictions only the best."""
        is_ranked = self.style.names[columns[-1]] == self.predicted
        return (x for x in records(source, chunk) if not is_ranked or x[1].get(RANK, 1) == 1)

    def write(self, sentences: Sentences, predicted: Predicted) -> bytes:
        labels, *notes = predicted
        lines = []
        for record, (a, b) in zip(self.parsed(sentences), pairwise(sentences.starts), strict=True):
            own: list[Any] = [None if each is None else each[a:b] for each in notes]
            lines.append(self._line(record, Predicted(labels.slice(a, b), *own)))
        return b"".join(lines)

    def parsed(self, sentences: Sentences) -> Iterator[Record]:
        """Yield the records of sentences that were scanned, and so are valid."""
        lines = sentences.chunk.text.split(b"\n")
        return (_parse(line) for line in lines if line.lstrip()[:1] not in (b"", b"#"))

    def write_lists(
        self, sentences: Sentences, lists: Iterable[Iterable[tuple[Predicted, float]]]
    ) -> Iterator[bytes]:
        """Yield each record once for each of its best labellings, which have scores."""
        for record, scored in zip(self.parsed(sentences), lists, strict=False):
            for rank, (predicted, score) in enumerate(scored, 1):
                yield self._line(record, predicted, rank=rank, score=score)

    def _line(self, record: Record, predicted: Predicted, **more: object) -> bytes:
        """`more` are further fields, without their prefix."""
        labels, shares, confidences, _ = predicted
        added = self.answers(record, predicted) | more
        if shares is not None:
            rows = shares.round(6).tolist()
            added["marginals"] = [dict(zip(labels.names, row, strict=False)) for row in rows]
        if confidences is not None:
            added["confidences"] = [None if "inf" in c else float(c) for c in confidences]
        kept = {name: value for name, value in record.items() if not ADDED.fullmatch(name)}
        kept |= {f"predicted_{name}": value for name, value in added.items()}
        return json.dumps(kept, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"

    def answers(self, record: Record, predicted: Predicted) -> Record:
        """Tags that are all numbers are written as numbers."""
        tags = predicted.labels.tolist()
        are_numbers = all(WHOLE_NUMBER.fullmatch(str(name)) for name in predicted.labels.names)
        return {"tags": list(map(int, tags)) if are_numbers else tags}


def records(source: Source, chunk: Chunk) -> Iterator[tuple[int, Record]]:
    for number, line in short_lines(source, chunk):
        if line.lstrip()[:1] in (b"", b"#"):
            continue
        try:
            record = _parse(line)
        except json.JSONDecodeError as error:
            message = f"the line is not valid JSON at character {error.colno}: {error.msg}."
            raise source.error(number, message, ONE_A_LINE) from None
        except (RecursionError, ValueError):
            raise source.error(number, "the line nests too deeply, or has a huge number.") from None
        if not isinstance(record, dict):
            raise source.error(number, "the line is not a JSON object.", ONE_A_LINE)
        yield number, record


def is_list(value: object) -> bool:
    """Say whether it is a list of strings or whole numbers."""
    return isinstance(value, list) and set(map(type, value)) <= {str, int}


def are_tags(value: object) -> bool:
    """As `is_list`, but a tag may also be null, or a list of the possible ones."""
    return isinstance(value, list) and all(
        tag is None or type(tag) in (str, int) or (tag and is_list(tag)) for tag in value
    )


def writable(text: str) -> str:
    return UNWRITABLE.sub("\ufffd", text)


def _parse(line: bytes) -> Any:
    """spaCy's examples are pairs, as ["text", {"entities": []}]."""
    value = json.loads(line.decode())
    if isinstance(value, list) and list(map(type, value)) == [str, dict]:
        return {"text": value[0], **value[1]}
    return value


def _tags(source: Source, number: int, record: Record, name: str) -> list[str]:
    if is_list(tags := record.get(name)) or not isinstance(tags, list) or not are_tags(tags):
        return _strings(source, number, record, name)
    return [
        writable(str(tag))
        if isinstance(tag, str | int)
        else OPEN + OPEN.join(writable(str(each)) for each in tag or ())
        for tag in tags
    ]


def _strings(source: Source, number: int, record: Record, name: str) -> list[str]:
    if not is_list(value := record.get(name)):
        fault = "is not a list of strings or whole numbers" if name in record else "is missing"
        raise source.error(number, f"the field {quote(name)} {fault}.")
    texts = list(map(str, value or ()))
    return list(map(writable, texts)) if UNWRITABLE.search("".join(texts)) else texts
