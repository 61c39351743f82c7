"""SVM-light lines as the vector problems read them, with the relatives that pass for such."""

from collections.abc import Iterator

from svmstruct_py.data_formats.datasets import extreme, svmlight
from svmstruct_py.data_formats.datasets.precomputed import refuse_kernel_matrix
from svmstruct_py.data_formats.datasets.sniff import sniff
from svmstruct_py.data_formats.io.source import Source


def read_lines(source: Source, mapper: svmlight.Mapper = map) -> svmlight.Lines:
    if _has_counts(source):
        return svmlight.Lines.join(extreme.read_batches(source, mapper))
    refuse_kernel_matrix(source, lines := svmlight.read_all(source, mapper))
    return lines


def read_batches(source: Source) -> Iterator[svmlight.Lines]:
    return extreme.read_batches(source) if _has_counts(source) else svmlight.read_batches(source)


def _has_counts(source: Source) -> bool:
    """The first test spares other files the time of the second."""
    start = next((chunk.text[:1000] for chunk in source.preview()), b"")
    return bool(extreme.HEADER.search(start)) and sniff(source) == "extreme"
