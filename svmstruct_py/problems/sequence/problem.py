"""A label for each token of a sequence, scaled as in SVM-hmm (Altun et al. 2003)."""

from collections.abc import Sequence
from typing import Any

from svmstruct_py.core.dataset import Examples
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.labels import Label
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import MEAN_LOSS
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.problems.base import with_mean_cost
from svmstruct_py.problems.sequence.annotation import given_tags, settled_by
from svmstruct_py.problems.sequence.corpus import Corpus, corpus_in_memory
from svmstruct_py.problems.sequence.files import blaming_line, read_corpus
from svmstruct_py.problems.sequence.finding import dialect_of, find_layout, format_of, locate
from svmstruct_py.problems.sequence.layout import WITH_FEATURES, Layout
from svmstruct_py.problems.sequence.options import OPTIONS, check_options
from svmstruct_py.problems.sequence.scoring import Scorer
from svmstruct_py.problems.sequence.screening import (
    refuse_copied_label,
    refuse_table,
    warn_of_strays,
)
from svmstruct_py.problems.sequence.tasks import SequenceTasks


class SequenceProblem(SequenceTasks):
    """An input is a list of tokens: words, tuples of columns, {id: value} or dense vectors.

    It may also be a raw text, whose output is spans.
    """

    name = "sequence"
    outside_objective = SequenceTasks.outside_objective | {
        "ill_formed",
        "strict",
        "style",
        "text",
        "annotation",
    }
    options = OPTIONS
    decodings = ("n_best", "allowed_tags", "confidence")

    _tags_read: Sequence[Label] = ()  # in the training file, for reading the validation file

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        check_options(self.settings)

    def read(self, source: Source, pool: Pool) -> Corpus:
        corpus = self.read_shard(source, source, pool)
        self.layout, self._tags_read = corpus.layout, given_tags(corpus.labels.names)
        return corpus

    def read_validation(self, source: Source, pool: Pool) -> Corpus:
        corpus, lines = self._screened(source, self._layout_of(source), pool, is_whole=True)
        corpus = corpus.annotated(self.settings["annotation"], self._tags or self._tags_read)
        warn_of_strays(source, corpus.labels, lines)
        return corpus

    def read_shard(self, source: Source, start: Source, pool: Pool) -> Corpus:
        layout = find_layout(start, self.settings)
        corpus, lines = self._screened(source, layout, pool, source is start)
        corpus = corpus.annotated(self.settings["annotation"], (), source, lines)
        warn_of_strays(source, corpus.labels, lines)
        return corpus

    def _layout_of(self, source: Source) -> Layout:
        """Judge another labelled file by the training file, if there was one."""
        return find_layout(source, self.settings, getattr(self, "layout", None))

    def _screened(
        self, source: Source, layout: Layout, pool: Pool, is_whole: bool
    ) -> tuple[Corpus, Indices]:
        corpus, lines = read_corpus(source, layout, pool)
        is_one_sequence, tokens = is_whole and len(corpus) == 1, corpus.tokens
        with blaming_line(source, lines[0]):
            is_meant = (
                layout.format != "conll" or self.settings["format"] or self.settings["template"]
            )
            if isinstance(tokens, Coded) and not is_meant:
                refuse_table(tokens, corpus.labels, is_one_sequence)
            if not self.settings["input_columns"]:
                refuse_copied_label(tokens, corpus.labels, layout.titles(layout.inputs))
        return corpus, lines

    def example_starts(self, source: Source, training: bool) -> boundaries.Finder:
        format_ = format_of(source, self.settings) if training else self.layout.format
        if format_ in WITH_FEATURES:
            return boundaries.qid_runs() if format_ == "svmhmm" else boundaries.paragraphs()
        if training:
            return dialect_of(source, format_, self.settings).example_starts()
        return locate(source, self.layout, self.labels, self.settings["text"])[0].example_starts()

    def dataset(self, examples: Examples) -> Corpus:
        if isinstance(examples, Corpus):
            return examples
        corpus = corpus_in_memory(examples)
        refuse_copied_label(corpus.tokens, corpus.labels)
        return corpus.annotated(self.settings["annotation"])

    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        return self._scorer(layout := self._layout_of(gold)).files(gold, predictions, layout)

    def evaluate_outputs(self, gold: Sequence[Any], predicted: Sequence[Any]) -> Evaluation:
        return self._scorer(getattr(self, "layout", None)).outputs(gold, predicted)

    def _scorer(self, layout: Layout | None) -> Scorer:
        return Scorer(self.settings, self._tags, layout is not None and layout.format == "svmhmm")

    @property
    def _tags(self) -> Sequence[Label]:
        return self.labels.names if hasattr(self, "labels") else ()

    @property
    def measure(self) -> str:
        if self.costs is not None:
            return MEAN_LOSS
        if self.settings["loss"] != "hamming":
            return "sequence_accuracy"
        return "f1" if self.scheme else "accuracy"

    def check_examples(self, examples: Examples, w: Floats) -> None:
        corpus = examples if isinstance(examples, Corpus) else corpus_in_memory(examples)
        if len(corpus.layout.inputs) == len(self.layout.inputs):
            self.check_inputs(corpus.tokens, corpus.starts, w)

    def score(self, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
        corpus = examples
        if not isinstance(corpus, Corpus):
            corpus = corpus_in_memory(corpus).annotated(self.settings["annotation"], self._tags)
        if len(corpus.layout.inputs) != len(self.layout.inputs):
            raise InputError("the validation data has other columns than the training data.")
        found = self.tag(corpus.tokens, corpus.starts, w, pool, self.penalty)
        evaluation = self._scorer(self.layout).coded(corpus.labels, found, corpus.starts)
        if self.scheme:  # a fold may have no chunk at all
            evaluation.measures.setdefault("f1", 0.0)
        truth = settled_by(corpus.labels, found)[0]
        return with_mean_cost(evaluation, self.costs, self.labels, truth, found)
