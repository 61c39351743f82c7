"""Reading a predictions file, and checking that it lines up with the gold file."""

import logging
import unicodedata

import numpy as np

from svmstruct_py.cython_ext.arrays import Indices
from svmstruct_py.data_formats import conll
from svmstruct_py.data_formats.errors import counted, quote
from svmstruct_py.data_formats.label_lines import read_labels
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.data_formats.source import Source
from svmstruct_py.problems.sequence.corpus import Corpus

log = logging.getLogger(__name__)


def read_predictions(source: Source, gold: Source, corpus: Corpus, gold_lines: Indices) -> Coded:
    layout = corpus.layout
    if not isinstance(corpus.tokens, Coded):
        return read_labels(source, gold, gold_lines)
    if layout.conllu:
        width, word, label = layout.width, layout.inputs[0], layout.label
        n_columns = width
    else:
        fields = conll.first_fields(source)[1] or [""]
        n_columns, label = len(fields), conll.predicted_column(fields)
        width = label + 1
        places = {layout.width + 1: layout.inputs[0], layout.width: layout.without_label()[0]}
        word = places.get(width, 0)
    found = conll.read_all(source, layout.conllu, n_columns, [word, label])

    common = min(len(gold_lines), len(found.numbers))
    faults: list[tuple[int, str]] = []
    if width > 1:
        words = [_normalised(each.column(0)) for each in (corpus.tokens, found.fields)]
        for at in _differences(*words)[:1]:
            expected, seen = (quote(each.names[each.codes[at]]) for each in words)
            faults.append((at, f"the word {seen} is {expected}"))
    # Bare labels need no blank lines.
    if width > 1 or len(found.starts) > 2:
        breaks = np.setxor1d(corpus.starts[:-1], found.starts[:-1])
        for at in breaks[breaks < common][:1]:
            faults.append((at, "the sentences are divided differently"))
    if faults:
        at, fault = min(faults, key=lambda fault: fault[0])
        message = f"the files do not line up: {fault} at {gold.name}:{gold_lines[at]}."
        raise source.error(found.numbers[at], message)
    if common < len(gold_lines):
        ended = f"{source.name} ends after {counted(common, 'word')}"
        raise gold.error(gold_lines[common], f"no prediction for this word: {ended}.")
    if common < len(found.numbers):
        ended = f"{gold.name} ends after {counted(common, 'word')}"
        raise source.error(found.numbers[common], f"one word too many: {ended}.")
    predicted = found.fields.column(1)
    if layout.conllu and not len(_differences(predicted, corpus.labels)):
        log.warning(
            "%s is the same in both files. If the model predicts another column, "
            "give --model or --label-column.",
            conll.CONLLU_COLUMNS[label],
        )
    if width == layout.width - 1 > 1 and not len(_differences(predicted, corpus.tokens.column(-1))):
        log.warning("%s looks like predictions for %s; GOLD comes first.", gold.name, source.name)
    return predicted


def _differences(a: Coded, b: Coded) -> Indices:
    """Return the places at which the names differ, as far as the shorter one goes."""
    codes, common = Coded.join([a, b]).codes, min(len(a), len(b))
    return np.flatnonzero(codes[:common] != codes[len(a) : len(a) + common])


def _normalised(words: Coded) -> Coded:
    return Coded(words.codes, [unicodedata.normalize("NFC", name) for name in words.names])
