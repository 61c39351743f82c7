"""Sentences to parse, from trees or tagged text, and predictions to score."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from svmstruct_py.core.dataset import Dataset, some
from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.data_formats.datasets import conll, conllu, trees, word_tags
from svmstruct_py.data_formats.datasets.n_best import best_of_prefixed
from svmstruct_py.data_formats.datasets.sniff import sniff
from svmstruct_py.data_formats.datasets.tokens import Like, Style
from svmstruct_py.data_formats.datasets.trees import ESCAPES, Tree
from svmstruct_py.data_formats.errors import Message, counted, quote
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded, offsets_of
from svmstruct_py.problems.base import require_format
from svmstruct_py.problems.parse.spans import Sentences

CONLLU_TAGS = (3, 4)
# Trees show nothing of how tagged words will be written.
ANY = Like(Style())
# In fewer words than this, all tags may be unseen by chance.
FEW_WORDS = 10
NEEDS_ESCAPE = re.compile(f"[{re.escape(''.join(map(chr, ESCAPES)))}]")
TAGGED = "Give trees, columns with a word and its tag, or a sentence a line as word/TAG."


class Treebank(Dataset):
    def __init__(self, all_trees: Sequence[Tree], left_out: tuple[int, int] = (0, 0)) -> None:
        """`left_out` counts the long trees and those with no words, which are yet to be told of."""
        self.trees, self.left_out = all_trees, left_out

    def take(self, chosen: Indices) -> "Treebank":
        return Treebank(some(self.trees, chosen))

    def __len__(self) -> int:
        return len(self.trees)

    def example(self, index: int) -> tuple[Any, Any]:
        tree = self.trees[index]
        return list(zip(tree.words, tree.tags, strict=True)), trees.format_tree(tree)


def as_sentences(all_trees: Sequence[Tree]) -> Sentences:
    pairs = chain.from_iterable(zip(tree.words, tree.tags, strict=True) for tree in all_trees)
    tokens = Coded.of(chain.from_iterable(pairs))
    starts = offsets_of([len(tree.words) for tree in all_trees])
    return Sentences(Coded(tokens.codes.reshape(-1, 2), tokens.names), starts)


def tagged(pairs: Iterable[Any]) -> Tree:
    """Return a tree with no brackets. It could not hold a word's own brackets or spaces."""
    words, tags = [], []
    for pair in pairs if isinstance(pairs, Iterable) else [pairs]:
        word, tag = pair if isinstance(pair, (tuple, list)) and len(pair) == 2 else ("", "")
        if not (isinstance(word, str) and isinstance(tag, str) and word and tag):
            raise InputError(f"a sentence must be a list of (word, tag), and has {pair!r}.")
        words.append(word)
        tags.append(tag)
    if NEEDS_ESCAPE.search("".join(words + tags)):
        words, tags = ([text.translate(ESCAPES) for text in each] for each in (words, tags))
    return Tree(words, tags, [])


def tree_in_memory(x: Iterable[Any], y: str) -> Tree:
    tree = trees.parse_tree(y)
    if tagged(x).words != tree.words:
        raise InputError(f"the tree {quote(y)} has other words than its sentence.")
    return tree


def read_treebank(source: Source) -> list[Tree]:
    if not os.path.isdir(source.path) and not _starts_with_tree(source):
        require_format(source, ("trees",))
    found = [tree for batch in trees.read_batches(source) for tree in batch]
    if not found:
        raise source.error(None, "the file has no examples.")
    return found


def read_sentences(
    source: Source, tags: Collection[str], column: int | None
) -> Iterator[list[Tree]]:
    """Yield batches of sentences, with no brackets."""
    if os.path.isdir(source.path) or _starts_with_tree(source):
        for batch in trees.read_batches(source):
            yield [tree._replace(brackets=[]) for tree in batch]
    elif _is_slashed(source):
        yield from _read_slashed(source)
    else:
        require_format(source, ("trees", "conll", "conllu", "csv", "fasta"))
        yield from _read_columns(source, tags, column)


def sentence_starts(source: Source) -> boundaries.Finder:
    if _starts_with_tree(source):
        return trees.example_starts()
    if _is_slashed(source):
        return word_tags.dialect(source, ANY).example_starts()
    return boundaries.paragraphs()


def read_predictions(source: Source, gold: Sequence[Tree], gold_name: str) -> list[Tree]:
    source = source if os.path.isdir(source.path) else best_of_prefixed(source)
    found = [tree for batch in trees.read_batches(source) for tree in batch]
    for truth, tree in zip(gold, found, strict=False):
        if (
            tree.words
            and truth.words
            and tree.words != truth.words
            and _normal(tree) != _normal(truth)
        ):
            message = f"the words are not those of the tree at {truth.path}:{truth.line}."
            raise InputError(message, tree.path, tree.line)
    if len(found) > len(gold):
        message = f"one prediction too many: {gold_name} has {counted(len(gold), 'tree')}."
        raise InputError(message, found[len(gold)].path, found[len(gold)].line)
    if len(found) < len(gold):
        message = (
            f"no prediction for this tree: {source.name} ends after {counted(len(found), 'tree')}."
        )
        raise InputError(message, gold[len(found)].path, gold[len(found)].line)
    return found


def _normal(tree: Tree) -> list[str]:
    return [unicodedata.normalize("NFC", word) for word in tree.words]


def _first_line(source: Source) -> list[str]:
    text = next((text for chunk in source.preview() if (text := chunk.text.lstrip())), b"")
    return [field.decode() for field in text.partition(b"\n")[0].split()]


def _starts_with_tree(source: Source) -> bool:
    """A tagged sentence may start with the word (, but then its tag follows."""
    first, *others = trees.start_of_trees(source).partition("\n")[0].split() or ["("]
    if first == "(":
        return not others or (others[0].startswith("(") and others[0] != "(") or len(others) > 3
    return first.startswith("(") and not first.startswith("(/")


def _is_slashed(source: Source) -> bool:
    return word_tags.dialect(source, ANY).width == 2


def _read_slashed(source: Source) -> Iterator[list[Tree]]:
    for batch in word_tags.dialect(source, ANY).read_batches(source, [0, 1]):
        yield _trees(batch.fields, batch.starts)


def _trees(pairs: Coded, starts: Indices) -> list[Tree]:
    return [tagged(pairs.slice(a, b).tolist()) for a, b in pairwise(starts.tolist())]


def _read_columns(
    source: Source, tags: Collection[str], column: int | None
) -> Iterator[list[Tree]]:
    is_conllu = sniff(source, eager=True) == "conllu"
    dialect = conllu.dialect(source, ANY) if is_conllu else conll.dialect(source, ANY)
    line, width = dialect.line, dialect.width or 2
    if width < 2:
        raise source.error(line, "the line has a word and no tag.", TAGGED)
    if column is not None and column >= width:
        raise UsageError(f"there is no column {column}: the file's {width} columns count from 0.")
    choices = [column] if column else list(CONLLU_TAGS if is_conllu else range(1, width))
    chosen = 0
    for batch in replace(dialect, width=width).read_batches(source, [int(is_conllu), *choices]):
        if not len(batch.fields):
            continue
        if not chosen:
            is_tag = np.array([name.translate(ESCAPES) in tags for name in batch.fields.names])
            known = is_tag[batch.fields.codes[:, 1:]]
            fitting = np.flatnonzero(known.mean(axis=0) >= 0.5)
            is_foreign = len(known) >= FEW_WORDS and not known.any()
            if not len(fitting) and (len(choices) > 1 or (is_foreign and not column)):
                hint = Message("Name the column with {tag_column}.")
                raise source.error(batch.numbers[0], "no column has the model's tags.", hint)
            chosen = 1 + int(fitting.max(initial=0))
        yield _trees(Coded(batch.fields.codes[:, [0, chosen]], batch.fields.names), batch.starts)
