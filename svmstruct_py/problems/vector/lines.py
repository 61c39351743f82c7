"""SVM-light lines as the vector problems read them, with the relatives that pass for such."""

from collections.abc import Iterator

from svmstruct_py.data_formats.datasets import extreme, forests, svmlight
from svmstruct_py.data_formats.datasets.sniff import sniff
from svmstruct_py.data_formats.io.source import Source


def read_lines(source: Source, mapper: svmlight.Mapper = map) -> svmlight.Lines:
    if _has_counts(source):
        return svmlight.Lines.join(extreme.read_batches(source, mapper))
    if forests.holds_forests(source):
        return forests.read_all(source)
    return svmlight.read_all(source, mapper)


def read_batches(source: Source) -> Iterator[svmlight.Lines]:
    if forests.holds_forests(source, eager=True):
        return forests.read_batches(source)
    return extreme.read_batches(source) if _has_counts(source) else svmlight.read_batches(source)


def _has_counts(source: Source) -> bool:
    """The first test spares other files the time of the second."""
    start = next((chunk.text[:1000] for chunk in source.preview()), b"")
    return bool(extreme.HEADER.search(start)) and sniff(source) == "extreme"
