"""Reading a predictions file, and checking that it lines up with the gold file."""

import unicodedata

import numpy as np

from svmstruct_py.core.labels import Labels
from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.data_formats.datasets import conll
from svmstruct_py.data_formats.datasets.label_lines import ORDER, read_labels
from svmstruct_py.data_formats.errors import InputError, Message, counted, quote, quote_some
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.features.misfit import PLACEHOLDERS
from svmstruct_py.metrics.chunk_tags import has_marked_tags, marked, outside_tags
from svmstruct_py.problems.sequence.corpus import Corpus
from svmstruct_py.problems.sequence.files import blaming_line
from svmstruct_py.problems.sequence.layout import Layout
from svmstruct_py.problems.sequence.screening import warn_of_strays

# So many labels do not all miss the true ones by chance, or so many all stay blank.
MANY_LABELS, FEW_LABELS = 20, 5


def read_predictions(
    source: Source,
    gold: Source,
    corpus: Corpus,
    gold_lines: Indices,
    gold_columns: Coded | None = None,
) -> Coded:
    """`gold_columns` are all those of a CoNLL-U file whose label's column nobody has named."""
    layout = corpus.layout
    if not isinstance(corpus.tokens, Coded):
        predicted = read_labels(source, gold, gold_lines)
        _require_answers(gold, gold_lines[0], corpus.labels, predicted)
        return predicted
    if layout.conllu:
        width, word, label = layout.width, layout.inputs[0], layout.label
        n_columns = width
    else:
        fields = conll.first_fields(source)[1] or [""]
        n_columns, label = len(fields), conll.predicted_column(fields)
        width = label + 1
        places = {layout.width + 1: layout.inputs[0], layout.width: layout.without_label()[0]}
        word = places.get(width, 0)
    found = conll.read_all(source, layout.conllu, n_columns, range(width))

    common = min(len(gold_lines), len(found.numbers))
    faults: list[tuple[int, str]] = []
    if width > 1:
        words = [_normalised(corpus.tokens.column(0)), _normalised(found.fields.column(word))]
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
    predicted = found.fields.column(label)
    _require_answers(gold, gold_lines[0], corpus.labels, predicted)
    with blaming_line(source, found.numbers[0]):
        if layout.conllu:
            if gold_columns is not None and _are_equal(predicted, corpus.labels):
                _check_conllu_column(found.fields, gold_columns, layout)
        else:
            _check_column(found.fields, corpus.tokens, corpus.labels, layout)
        _check_tag_set(predicted, corpus.labels)
    warn_of_strays(gold, corpus.labels, gold_lines)
    warn_of_strays(source, predicted, found.numbers)
    return predicted


def _require_answers(gold: Source, line: int, truth: Coded, predicted: Coded) -> None:
    if len(truth.names) == 1 and truth.names[0] in PLACEHOLDERS - set(predicted.names):
        message = f"every label is {quote(truth.names[0])}, so there is nothing to score against."
        raise gold.error(
            line, message, Message("Give the true labels, or name their {label_column}.")
        )


def _check_conllu_column(found: Coded, true: Coded, layout: Layout) -> None:
    """The default column is the same in both files, so another that differs is the prediction."""
    for at, title in enumerate(conll.CONLLU_COLUMNS[:-1]):
        column = found.column(at)
        if column.names != ["_"] and not _are_equal(column, true.column(at)):
            own = conll.CONLLU_COLUMNS[layout.label]
            message = f"{own} is the same in both files, but {title} differs."
            raise InputError(
                message, hint=Message("Say which to score, with {label_column} or {model}.")
            )


def _check_column(found: Coded, inputs: Coded, truth: Coded, layout: Layout) -> None:
    """Refuse a file whose last column is not the one with the predictions."""
    *others, last = map(found.column, range(found.codes.shape[1]))
    given = list(map(inputs.column, range(inputs.codes.shape[1])))
    hint = "Put the predicted label in the last column."
    is_narrower = len(others) == layout.width - 2 > 0
    if is_narrower and _are_equal(last, given[-1]) and not _are_equal(last, truth):
        raise InputError("the last column is one of the gold file's inputs.", hint=ORDER)
    is_foreign = _share_among(last, truth) < 0.5
    is_copy = len(others) == layout.width and _are_equal(last, truth)
    for at, column in enumerate(others):
        if not (is_foreign or is_copy) or any(_are_equal(column, each) for each in given):
            continue
        is_labels = _share_among(column, truth) >= 0.8
        # Where `classify` leaves the test file's own labels.
        is_answers = len(others) == layout.width and at == layout.label
        if is_foreign and is_labels and not (is_answers and _are_equal(column, truth)):
            raise InputError(f"the labels are in column {at}, not in the last.", hint=hint)
        is_guess = is_labels and len(column.names) > 1
        if is_copy and is_answers and is_guess and not _are_equal(column, truth):
            message = f"the last column has the true labels, and column {at} has other ones."
            raise InputError(message, hint=hint)


def _check_tag_set(predicted: Coded, truth: Coded) -> None:
    """Refuse labels that can be right nowhere, because they are written in another way."""
    is_blank = len(truth) >= FEW_LABELS and set(predicted.names) <= PLACEHOLDERS
    is_telling = len(truth) >= MANY_LABELS and min(len(truth.names), len(predicted.names)) > 1
    in_any_case = {name.lower() for name in truth.names} >= set(map(str.lower, predicted.names))
    is_foreign = (is_blank or is_telling or in_any_case) and not _share_among(predicted, truth)
    if is_foreign or _lacks_marks(predicted, truth) or _lacks_marks(truth, predicted):
        raise InputError(
            f"the predicted labels, {quote_some(predicted.names)}, are not of the gold file's "
            f"kind: {quote_some(truth.names)}.",
            hint="Check the label's column, and that both files have the same tag set.",
        )


def _lacks_marks(plain: Coded, other: Coded) -> bool:
    """Say whether one file has only such tags as PER, and the other B-PER."""
    if not has_marked_tags(other.names, np.bincount(other.codes)):
        return False
    kinds = {tag[1] for tag in map(marked, other.names) if tag}
    inside = {plain.names[code] for code in np.flatnonzero(~outside_tags(plain.names))}
    return bool(inside & kinds) and not any(map(marked, inside)) and not inside & set(other.names)


def _share_among(column: Coded, truth: Coded) -> float:
    return float(np.mean(Labels(truth.names, numeric=True).encode(column) >= 0))


def _are_equal(a: Coded, b: Coded) -> bool:
    return len(a.names) == len(b.names) and not len(_differences(a, b))


def _differences(a: Coded, b: Coded) -> Indices:
    """Return the places at which the names differ, as far as the shorter one goes."""
    codes, common = Coded.join([a, b]).codes, min(len(a), len(b))
    return np.flatnonzero(codes[:common] != codes[len(a) : len(a) + common])


def _normalised(words: Coded) -> Coded:
    return Coded(words.codes, [unicodedata.normalize("NFC", name) for name in words.names])
