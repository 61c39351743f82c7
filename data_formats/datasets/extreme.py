"""The Extreme Classification Repository's format: multilabel lines below their counts."""

import re
from collections.abc import Callable, Iterable, Iterator

from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.datasets.sample import Sample
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.io.source import Chunk, Source

# Examples, features and labels.
COUNTS = r"[ \t]*(\d{1,18})[ \t]+(\d{1,18})[ \t]+(\d{1,18})[ \t]*"
HEADER = re.compile(f"(?m)^{COUNTS}$".encode())


def recognise(sample: Sample) -> str | None:
    has_pairs = any(re.search(r"(^|\s)\d+:\S", line) for line in sample.data[1:3])
    return "extreme" if has_pairs and re.fullmatch(COUNTS, sample.data[0], re.ASCII) else None


def read_batches(source: Source, mapper: svmlight.Mapper = map) -> Iterator[svmlight.Lines]:
    """Each file of a folder has its header. A part of a file cannot be held against it."""
    headers, n_empty = list[tuple[int, int, int, int]](), 0

    def without_headers(chunk: Chunk) -> Chunk:
        nonlocal n_empty
        line, done = chunk.first_line, 0
        for match in HEADER.finditer(chunk.text):
            line, done = line + chunk.text.count(b"\n", done, match.start()), match.start()
            headers.append((line, int(match[1]), int(match[2]), int(match[3])))
        # An example may have neither labels nor features.
        n_empty += len(re.findall(rb"\n(?= ?\n)", b"\n" + chunk.text))
        has_header = headers and headers[-1][0] >= chunk.first_line
        return chunk._replace(text=HEADER.sub(b"", chunk.text)) if has_header else chunk

    def scanning(
        scan: Callable[[Chunk], svmlight.Lines], chunks: Iterable[Chunk]
    ) -> Iterable[svmlight.Lines]:
        return mapper(scan, map(without_headers, chunks))

    n_lines = 0
    for lines in svmlight.read_batches(source, scanning):
        n_lines += len(lines)
        if headers:
            _check_ids(source, lines, *(max(each[at] for each in headers) for at in (2, 3)))
        yield lines
    n_told = sum(header[1] for header in headers)
    if headers and not source._format and not n_lines <= n_told <= n_lines + n_empty:
        raise source.error(
            headers[0][0],
            f"the header counts {counted(n_told, 'example')}, but there are {n_lines:,}.",
            "If the file was cut on purpose, correct or remove its first line.",
        )


def _check_ids(source: Source, lines: svmlight.Lines, n_features: int, n_labels: int) -> None:
    """Ids may count from 0 or from 1."""
    vectors, labels = lines.vectors, lines.labels
    if vectors.ids.max(initial=0) > n_features:
        row = vectors.indptr.searchsorted(at := vectors.ids.argmax(), "right") - 1
        told = f"the header counts {counted(n_features, 'feature')}"
        raise source.error(lines.numbers[row], f"there is a feature {vectors.ids[at]}, but {told}.")
    for code, field in enumerate(labels.names):
        if (label := max(map(int, re.findall(r"[0-9]{1,18}", field)), default=0)) > n_labels:
            told = f"the header counts {counted(n_labels, 'label')}"
            line = lines.numbers[(labels.codes == code).argmax()]
            raise source.error(line, f"there is a label {label}, but {told}.")
