"""Words in columns as SVM-hmm's lines, with the features that `learn` would give them."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmstruct_py.core.dataset import TrainingData
from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.core.labels import Labels
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.statistics import fit_on
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Indices
from svmstruct_py.data_formats.errors import Message, blaming_file, counted, quote_some
from svmstruct_py.data_formats.io.contents import Content
from svmstruct_py.data_formats.io.output import check_writable, write_file
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.io.tsv import field, printable
from svmstruct_py.data_formats.records import Coded, offsets_of
from svmstruct_py.problems.sequence import SequenceProblem
from svmstruct_py.problems.sequence.annotation import are_known
from svmstruct_py.problems.sequence.corpus import Corpus
from svmstruct_py.problems.sequence.encoders import learn_encoder
from svmstruct_py.problems.sequence.files import read_batches, read_corpus
from svmstruct_py.problems.sequence.finding import find_layout, locate
from svmstruct_py.problems.sequence.layout import Layout
from svmstruct_py.problems.sequence.weights import feature_names

log = logging.getLogger(__name__)

LINES_A_BATCH = 1 << 13


class Text(NamedTuple):
    """One file's tokens, with their labels' numbers from 1."""

    tokens: Coded
    starts: Indices
    labels: Codes


class LabelNumbers:
    """Training's labels in a model's order, and after them those that only a test file has."""

    def __init__(self, training: Coded) -> None:
        self.known = Labels(training.names, numeric=False)
        self.names = list(map(str, self.known.names))
        self._numbers = {self.known.key(name): at for at, name in enumerate(self.names, 1)}

    def of(self, labels: Coded, path: str) -> Codes:
        if unseen := self.known.unseen(labels.names):
            shown = quote_some(unseen)
            log.warning("%s: labels unseen in training get further numbers: %s.", path, shown)
        for name in unseen:
            if self._numbers.setdefault(self.known.key(name), len(self.names) + 1) > len(
                self.names
            ):
                self.names.append(name)
        numbers = [self._numbers[self.known.key(name)] for name in labels.names]
        return np.array(numbers, np.int32)[labels.codes]


def featurize(
    inputs: Sequence[str],
    outputs: Sequence[str],
    names: str | None,
    encoding: str | None,
    given: Mapping[str, Any],
) -> None:
    """The first input decides the numbers. Nothing is written until every input has been read."""
    settings = SequenceProblem(**given, transition_order=1).settings
    _check_paths(inputs, outputs, names, settings["template"])
    train, *tests = (Source(path, encoding) for path in inputs)
    layout = find_layout(train, settings)
    if layout.has_features:
        raise train.error(None, "the file has its features already.", "Give tagged words.")
    with Pool(None) as pool:
        corpus, lines = read_corpus(train, layout, pool)
        known = are_known(corpus.annotated(settings["annotation"], (), train, lines).labels)
        if not known.all():
            remedy = Message("If _ and A|B are tags, give {annotation:full}.")
            message = "SVM-hmm's format has no place for a tag that is unknown, or one of a set."
            raise train.error(lines[known.argmin()], message, remedy)
        assert isinstance(corpus.tokens, Coded)
        with blaming_file(train.name):
            encoder = fit_on(learn_encoder(settings), data := TrainingData(corpus, pool))
        rows = encoder.training_rows(data)
        if encoder.edges is not None:
            message = "SVM-hmm's format has no place for a B line with macros."
            hint = "Make it a U line. svm_hmm_learn --e 1 pairs every feature with two labels."
            raise InputError(message, settings["template"], hint=hint)
        labels = LabelNumbers(corpus.labels)
        texts = [Text(corpus.tokens, corpus.starts, labels.of(corpus.labels, train.name))]
        texts += [_read_test(source, corpus, labels, pool) for source in tests]
        log.info("%s, %s", counted(len(labels.known), "label"), counted(encoder.n_nodes, "feature"))

        entries = np.array([*(b" %d:1" % id_ for id_ in range(1, encoder.n_nodes + 1)), b""])
        for text, path in zip(texts, outputs, strict=True):
            own = rows if text is texts[0] else encoder.rows(text.tokens, text.starts, pool)
            write_file(path, _lines(text, own.nodes, entries))
    if names:
        write_file(names, _names(labels.names, iter(feature_names(encoder, encoder.nodes))))


def _check_paths(
    inputs: Sequence[str], outputs: Sequence[str], names: str | None, template: str | None
) -> None:
    paths = [*outputs, names] if names else [*outputs]
    if inputs.count("-") > 1 or paths.count("-") > 1:
        raise UsageError("only one file can be standard input, and only one standard output.")
    for at, path in enumerate(paths):
        content = Content.FEATURES if at < len(outputs) else Content.NAMES
        check_writable(path, [*inputs, *paths[:at], *filter(None, [template])], [content])


def _read_test(source: Source, train: Corpus, labels: LabelNumbers, pool: Pool) -> Text:
    layout = train.layout
    dialect, columns = locate(source, layout, labels.known)
    if not dialect.line:
        raise source.error(None, "the file has no examples.")
    if dialect.label is not None:
        corpus = read_corpus(source, Layout.of(dialect, columns), pool)[0]
        assert isinstance(corpus.tokens, Coded)
        return Text(corpus.tokens, corpus.starts, labels.of(corpus.labels, source.name))
    assert isinstance(train.tokens, Coded)
    inputs = Coded(train.tokens.codes.ravel(), train.tokens.names).compacted().names
    batches = list(read_batches(source, layout, labels.known, set(inputs)))
    log.warning("%s has no labels, so each line gets the label 1.", source.name)
    tokens = Coded.join([batch.tokens for batch in batches if isinstance(batch.tokens, Coded)])
    starts = offsets_of(np.concatenate([np.diff(batch.starts) for batch in batches]))
    return Text(tokens, starts, np.ones(len(tokens), np.int32))


def _lines(text: Text, rows: FeatureRows, entries: NDArray[np.bytes_]) -> Iterator[bytes]:
    """`entries` has each feature's text, padded with zero bytes, and then an empty one."""
    indptr, numbers, _ = rows.arrays()
    qids = np.repeat(np.arange(1, len(text.starts)), np.diff(text.starts))
    words = text.tokens.column(0)
    comments = np.array([printable(word).encode() for word in words.names], object)
    for first in range(0, rows.n_rows, LINES_A_BATCH):
        part, bounds = slice(first, first + LINES_A_BATCH), indptr[first:][: LINES_A_BATCH + 1]
        lengths = np.diff(bounds)
        table = np.full((len(lengths), lengths.max() + 1), rows.n_features, np.int32)
        table[np.arange(table.shape[1]) < lengths[:, None]] = numbers[bounds[0] : bounds[-1]]
        table.sort(axis=1)
        padded = entries.take(table)
        padded[:, -1] = b"\n"
        vectors = padded.tobytes().translate(None, b"\0").split(b"\n")
        # Templates that share their features may give one twice.
        repeats = (table[:, 1:] == table[:, :-1]) & (table[:, 1:] < rows.n_features)
        for at in np.flatnonzero(repeats.any(axis=1)).tolist():
            counts = Counter((table[at, : lengths[at]] + 1).tolist())
            vectors[at] = b"".join(b" %d:%d" % entry for entry in counts.items())
        fields = (
            text.labels[part].tolist(),
            qids[part].tolist(),
            vectors,
            comments[words.codes[part]],
        )
        yield b"".join([b"%d qid:%d%b # %b\n" % line for line in zip(*fields, strict=False)])


def _names(labels: Sequence[str], features: Iterator[str]) -> Iterator[bytes]:
    yield b"kind\tnumber\tname\n"
    for kind, names in (("label", labels), ("feature", features)):
        lines = (f"{kind}\t{number}\t{field(name)}\n" for number, name in enumerate(names, 1))
        while batch := "".join(islice(lines, LINES_A_BATCH)):
            yield batch.encode()
