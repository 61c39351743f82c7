"""Reading treebanks and sentences, and writing their trees."""

import logging
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.base.arrays import Codes, Indices
from svmstruct_py.data_formats.datasets import conllu, plain_words
from svmstruct_py.data_formats.datasets.columns import with_attribute
from svmstruct_py.data_formats.datasets.sniff import FORMATS, first_data_line, sniff
from svmstruct_py.data_formats.datasets.tokens import Like, Sentences
from svmstruct_py.data_formats.errors import counted, quote, quote_some
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.io.streams import is_stream
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.problems.dependency.parser import Decoder, Parsed
from svmstruct_py.problems.dependency.treebank import (
    BLANK,
    COLUMNS,
    Fault,
    Treebank,
    Words,
    is_among,
    some_of,
)

log = logging.getLogger(__name__)

# Each column's names in CoNLL-U, and in CoNLL-2009.
TITLES = {
    "id": ("ID",),
    "form": ("FORM",),
    "lemma": ("LEMMA",),
    "upos": ("UPOS", "POS"),
    "xpos": ("XPOS",),
    "feats": ("FEATS", "FEAT"),
    "head": ("HEAD",),
    "relation": ("DEPREL",),
    "misc": ("MISC",),
}
INPUTS, ANSWERS = ("id", *COLUMNS), ("head", "relation")
NUMBER = re.compile(r"-?[0-9]+")
LEAST_SHOWN = 0.0005


@dataclass(eq=False, repr=False)
class Reader:
    """`places` has the columns that are read, in the order that they are scanned."""

    source: Source
    dialect: conllu.Filled
    places: dict[str, int]

    @classmethod
    def of(cls, source: Source, dialect: conllu.Filled, names: tuple[str, ...]) -> "Reader":
        places = {name: dialect.place(*titles) for name, titles in TITLES.items()}
        for name in ("form", *ANSWERS):
            if places[name] is None:
                raise source.error(dialect.line, f"the file has no column {TITLES[name][0]}.")
        return cls(source, dialect, {x: at for x in names if (at := places[x]) is not None})

    def columns(self, sentences: Sentences) -> dict[str, Coded]:
        found = {name: sentences.fields.column(at) for at, name in enumerate(self.places)}
        for name, column in found.items():
            if not all(map(str.strip, column.names)):
                own = Coded.of(text if text.strip() else BLANK for text in column.names)
                found[name] = Coded(own.codes[column.codes], own.names)
        return found

    def words(self, columns: dict[str, Coded], starts: Indices) -> Words:
        words = Words.of(columns, starts)
        if (
            "id" in columns
            and (wrong := np.flatnonzero(_numbers(columns["id"]) != words.places)).size
        ):
            found, wanted = _at(columns["id"], wrong[0]), words.places[wrong[0]]
            hint = "Words count from 1 in each sentence, and a blank line ends it."
            raise Fault(wrong[0], f"the word's ID is {quote(found)}, where {wanted} is due.", hint)
        return words

    @contextmanager
    def blaming(self, lines: Indices) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            raise self.source.error(lines[fault.word], fault.message, fault.hint) from None


def read_treebank(source: Source, must_be_trees: bool = True) -> tuple[Treebank, Indices]:
    """Return the treebank, and each word's line."""
    if (found := sniff(source)) is None:
        raise source.error(None, "the file has no examples.")
    if found != "conllu" and not _is_numbered(source):
        text = f"this looks like {FORMATS[found].description}, but a treebank must be CoNLL-U."
        raise source.error(first_data_line(source), text)
    reader = Reader.of(source, conllu.dialect(source), INPUTS + ANSWERS)
    sentences = reader.dialect.read_all(source, list(reader.places.values()))
    with reader.blaming(sentences.numbers):
        words = reader.words(columns := reader.columns(sentences), sentences.starts)
        heads = columns["head"]
        if (
            wrong := np.flatnonzero(~is_among(heads, {*filter(NUMBER.fullmatch, heads.names)}))
        ).size:
            text = f"the head is {quote(_at(heads, wrong[0]))}, which is not a word's number or 0."
            raise Fault(wrong[0], text)
        treebank = Treebank(words, _numbers(heads), columns["relation"])
        (treebank.check_trees if must_be_trees else treebank.check_heads)()
    return treebank, sentences.numbers


def read_both(gold: Source, predictions: Source) -> tuple[Treebank, Treebank, Indices]:
    """Return both, and the gold words' lines. Another parser's predictions need not be trees."""
    (truth, true_lines), (found, lines) = (read_treebank(x, False) for x in (gold, predictions))
    forms = Coded.join([each.words.columns["form"] for each in (truth, found)])
    codes = Coded.of(unicodedata.normalize("NFC", form) for form in forms.names).codes[forms.codes]
    n = min(len(true_lines), len(lines))
    differs = codes[:n] != codes[len(true_lines) :][:n]
    if (wrong := np.flatnonzero(differs | (truth.words.places[:n] != found.words.places[:n]))).size:
        place = gold.error(true_lines[wrong[0]], "")
        text = f"the word, or its place, is not that at {place.path}:{place.line}."
        raise predictions.error(lines[wrong[0]], text, "Both files need the same sentences.")
    if len(lines) > n:
        text = f"one word too many: {gold.name} has {counted(n, 'word')}."
        raise predictions.error(lines[n], text)
    if len(true_lines) > n:
        text = f"no prediction for this word: {predictions.name} ends after {counted(n, 'word')}."
        raise gold.error(true_lines[n], text)
    return truth, found, true_lines


def sentence_starts(source: Source) -> boundaries.Finder:
    is_across = not _is_conllu(source) and plain_words.is_across(source)
    return boundaries.full_lines() if is_across else boundaries.paragraphs()


def classify(source: Source, decoder: Decoder) -> Iterator[bytes]:
    """Yield CoNLL-U with the trees."""
    if _is_conllu(source):
        reader = Reader.of(source, conllu.dialect(source, Like(conllu.STYLE)), (*INPUTS, "misc"))
        batches = reader.dialect.read_batches(source, list(reader.places.values()))
    else:
        reader = Reader.of(source, plain_words.DIALECT, (*INPUTS, "misc"))
        batches = plain_words.read_batches(source, list(reader.places.values()))
    if decoder.decoding.marginals and "misc" not in reader.places:
        raise source.error(None, "the file has no column MISC for the probabilities.")
    seen, tags = set[str](), decoder.encoder.lexicon.tags

    def parse(sentences: Sentences) -> bytes:
        with reader.blaming(sentences.numbers):
            words = reader.words(columns := reader.columns(sentences), sentences.starts)
        seen.update(words.columns["upos"].names)
        parsed = decoder.parse(words)
        filled = _answers(words, parsed.trees)
        if parsed.marginals:
            filled["misc"] = _with_marginals(columns["misc"], parsed)
        named = ((reader.dialect.place(*TITLES[name]), own) for name, own in filled.items())
        places = {place: own for place, own in named if place is not None}
        return reader.dialect.fill(plain_words.in_place(sentences), places)

    # One batch is read and written while another is searched. A pipe's answers cannot wait.
    with Pool(1 if is_stream(source.path) else min(decoder.pool.threads, 2)) as pool:
        yield from pool.map(parse, batches)
    if tags and (unseen := seen - {BLANK, *tags}):
        text = "%s has a UPOS that training did not, so the parser went by its own tags there: %s"
        log.warning(text, source.name, quote_some(sorted(unseen)))


def _answers(words: Words, trees: Treebank) -> dict[str, Coded]:
    """Return the columns to write. A word that had no UPOS gets the tagger's, and its FEATS."""
    numbers = list(range(trees.heads.max(initial=0) + 1))
    filled = {"head": Coded(trees.heads, numbers), "relation": trees.relations}
    is_guessed = words.is_blank("upos") & trees.words.guessed
    for name in ("upos", "feats") if is_guessed.any() else ():
        rows = np.flatnonzero(is_guessed & words.is_blank(name))
        found = some_of(trees.words.columns[name], rows)
        filled[name] = words.replacing(name, rows, found).columns[name]
    return filled


def _is_conllu(source: Source) -> bool:
    return sniff(source, eager=True) == "conllu" or _is_numbered(source)


def _is_numbered(source: Source) -> bool:
    """Damaged CoNLL-U is still that, and its reader says what is wrong."""
    start = next((chunk.text for chunk in source.preview() if chunk.text.strip()), b"")
    return bool(
        re.match(rb"(\s*#.*\n)*\s*(1(-\d+)?\t|1(-\d+)?( +\S+){5} +(\d+|_)( +\S+){3} *\n)", start)
    )


def _with_marginals(misc: Coded, parsed: Parsed) -> Coded:
    cells = []
    for old, shares in zip(misc.tolist(), parsed.marginals, strict=True):
        ranked = sorted(shares.items(), key=lambda item: -item[1])
        shown = [item for item in ranked if item[1] >= LEAST_SHOWN] or ranked[:1]
        text = ",".join(f"{head}:{relation}/{share:.6f}" for (head, relation), share in shown)
        cells.append(with_attribute(old.encode(), b"Marginals", text.encode()).decode())
    return Coded.of(cells)


def _numbers(column: Coded) -> Codes:
    """What is no number, or is far too long for one, is -1."""
    numbers = [int(x) if NUMBER.fullmatch(x) and len(x) < 10 else -1 for x in column.names]
    return np.array(numbers, np.int32)[column.codes]


def _at(column: Coded, row: int) -> str:
    return str(column.names[column.codes[row]])
