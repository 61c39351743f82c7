"""Parsing batches of sentences on all threads, and keeping count of those that go amiss."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby

from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.base.arrays import Codes, Floats
from svmstruct_py.cython_ext.inference.tree.parses import Parses
from svmstruct_py.data_formats.datasets.trees import Tree
from svmstruct_py.data_formats.errors import InputError, Message, counted, quote_some
from svmstruct_py.metrics.brackets import FALLBACK
from svmstruct_py.problems.parse.encoder import Encoder
from svmstruct_py.problems.parse.files import as_sentences

log = logging.getLogger(__name__)

# Sentences are parsed in runs of about this many spans, which bounds their features' memory.
SPANS_A_RUN, SPANS_UNDER_A_KERNEL = 200_000, 20_000


@dataclass
class Parser:
    encoder: Encoder
    w: Floats
    max_length: int
    pool: Pool
    n_long: int = 0
    n_failed: int = 0
    unseen_tags: set[str] = field(default_factory=set)

    def parse(self, batch: Sequence[Tree]) -> list[Tree]:
        """Where the given tags allow no tree, the words' tags from training are tried too."""
        found: dict[int, Tree] = {}
        usable = [k for k, tree in enumerate(batch) if 0 < len(tree.words) <= self.max_length]
        size = SPANS_UNDER_A_KERNEL if self.encoder.has_kernel else SPANS_A_RUN
        for retag in (False, True):
            if left := [k for k in usable if k not in found]:
                totals = accumulate(len(batch[k].words) ** 2 // 2 + 1 for k in left)
                for _, run in groupby(zip(left, totals, strict=True), lambda at: at[1] // size):
                    found |= self._parse_run(batch, [k for k, _ in run], retag)
        self.n_long += sum(len(tree.words) > self.max_length for tree in batch)
        self.n_failed += len(usable) - len(found)
        return [found[k] if k in found else _fallback(tree) for k, tree in enumerate(batch)]

    def parse_one(self, parses: Parses, at: int, place: int, sentence: Tree) -> Tree | None:
        """The sentence is number `at` in `parses`, and `place` in its batch."""
        nodes = parses.predict(at, self.w)
        return None if nodes is None else self.finish(parses, at, place, sentence, nodes)

    def finish(self, parses: Parses, at: int, place: int, sentence: Tree, nodes: Codes) -> Tree:
        return self.encoder.restore(sentence, nodes)

    def warn(self, path: str) -> None:
        for count, cause in (
            (self.n_long, Message("longer than {max_length:{}}", self.max_length)),
            (self.n_failed, "that the grammar cannot parse"),
        ):
            if count:
                log.warning(
                    "%s: %s %s got the fallback tree.", path, counted(count, "sentence"), cause
                )
        if tags := sorted(self.unseen_tags):
            shown = quote_some(tags)
            log.warning("%s: tags unseen in training were parsed as other tags: %s.", path, shown)

    def _parse_run(self, batch: Sequence[Tree], run: list[int], retag: bool) -> dict[int, Tree]:
        sentences, found = as_sentences([batch[k] for k in run]), {}
        self.unseen_tags |= self.encoder.lexicon.unseen(set().union(*(batch[k].tags for k in run)))
        parses = self.encoder.parses(sentences, self.pool, retag)

        def work(worker: Parses, at: int) -> None:
            if (tree := self.parse_one(worker, at, run[at], batch[run[at]])) is not None:
                found[run[at]] = tree

        forks = (parses.fork() for _ in range(min(self.pool.threads, len(run)) - 1))
        longest_first = sorted(range(len(run)), key=lambda at: -len(batch[run[at]].words))
        try:
            self.pool.share(work, [parses, *forks], longest_first)
        except OverflowError:
            raise InputError("the model's scores overflowed.") from None
        return found


def _fallback(sentence: Tree) -> Tree:
    brackets = [(FALLBACK, 0, len(sentence.words))] if sentence.words else []
    return sentence._replace(brackets=brackets)
