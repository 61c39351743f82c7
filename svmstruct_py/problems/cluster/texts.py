"""Documents with mentions, in either format, from a file or a folder."""

import logging
import os
from collections.abc import Iterator, Sequence
from types import ModuleType

from svmstruct_py.data_formats.datasets import coreference, corefud
from svmstruct_py.data_formats.datasets.documents import Document
from svmstruct_py.data_formats.datasets.sniff import sniff
from svmstruct_py.data_formats.io.paths import files_in
from svmstruct_py.data_formats.io.source import Source

log = logging.getLogger(__name__)

READERS = {"coreference": coreference, "conllu": corefud}


def reader_of(source: Source) -> ModuleType:
    """Columns without #begin document go to the reader that will miss it."""
    return READERS.get(sniff(source, eager=True) or "", coreference)


def read_documents(source: Source, labelled: bool) -> Iterator[Document]:
    """Unless `labelled`, a mark may lack its cluster's id."""
    files: Iterator[Source] = iter([source])
    if os.path.isdir(source.path):
        files = filter(has_documents, (Source(p, source._encoding) for p in files_in(source.path)))
    for file in files:
        yield from reader_of(file).read_file(file, labelled)


def has_documents(file: Source) -> bool:
    """Say whether to read a file of a folder, which may also hold a README."""
    if not (found := sniff(file, eager=True) in READERS):
        log.warning("%s does not start with #begin document, so it is left out.", file.name)
    return found


def format_document(document: Document, clusters: Sequence[int]) -> bytes:
    if isinstance(document, corefud.Annotated):
        return corefud.format_document(document, clusters)
    return coreference.format_document(document, clusters)
