"""CRFsuite on the features that svmstruct uses, as one process.

    python -m experiments.crfsuite_peer TRAIN TEST PREDICTIONS [--template FILE] ...

Prints JSON: the seconds of the training call alone, and its last loss.
"""

import json
import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import click
import pycrfsuite

from svmstruct_py import Source
from svmstruct_py.core.labels import Labels
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.text.word_views import apply_view
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.data_formats.resources.template import Template, parse_templates
from svmstruct_py.features.builtin import builtin_templates
from svmstruct_py.problems.sequence import SequenceProblem
from svmstruct_py.problems.sequence.files import read_batches

Sentence = list[tuple[str, ...]]


def expand(template: Template, sentence: Sentence) -> list[str]:
    """Return the template's feature string at each word, as CRF++ would write it."""
    strings = [template.skeleton[0]] * len(sentence)
    for (shift, column, view, length), after in zip(
        template.macros, template.skeleton[1:], strict=True
    ):
        seen = apply_view([word[column] for word in sentence], view, length)
        values = (
            f"_B{at}" if at < 0 else f"_B+{at - len(seen) + 1}" if at >= len(seen) else seen[at]
            for at in range(shift, len(seen) + shift)
        )
        strings = [string + value + after for string, value in zip(strings, values, strict=True)]
    return strings


@click.command()
@click.argument("train")
@click.argument("test")
@click.argument("predictions")
@click.option("--template")
@click.option("--encoding")
@click.option("--algorithm", default="lbfgs")
@click.option("--c2", default=0.1)
@click.option("--max-iterations", type=int)
def main(
    train: str,
    test: str,
    predictions: str,
    template: str | None,
    encoding: str | None,
    algorithm: str,
    c2: float,
    max_iterations: int | None,
) -> None:
    corpus = SequenceProblem().read(Source(train, encoding), Pool(1))
    n_columns = len(corpus.layout.inputs)
    lines = Source(template).lines() if template else enumerate(builtin_templates(n_columns))
    templates = [each for each in parse_templates(lines, "", n_columns) if not each.on_edges]

    def features(sentence: Sentence) -> list[list[str]]:
        columns = [expand(each, sentence) for each in templates]
        return [list(word) for word in zip(*columns, strict=True)]

    trainer = pycrfsuite.Trainer(algorithm, verbose=False)
    trainer.set_params({"c2": c2} if algorithm == "lbfgs" else {})
    trainer.set_params({"max_iterations": max_iterations} if max_iterations else {})
    for sentence, labels in corpus:
        trainer.append(features(sentence), labels)
    with tempfile.TemporaryDirectory() as folder:
        fitting = time.perf_counter()
        trainer.train(model := str(Path(folder, "model")))
        finished = time.perf_counter()
        tagger = pycrfsuite.Tagger()
        tagger.open(model)

        def tagged() -> Iterator[bytes]:
            labels = Labels(corpus.labels.names, numeric=False)
            for batch in read_batches(
                Source(test, encoding), corpus.layout, labels, corpus.labels.names
            ):
                words: list[Any] = batch.tokens.tolist()
                spans = pairwise(batch.starts)
                found = [tag for a, b in spans for tag in tagger.tag(features(words[a:b]))]
                yield batch.render(Coded.of(found), None)

        Path(predictions).write_bytes(b"".join(tagged()))
    objective = trainer.logparser.last_iteration["loss"]
    click.echo(json.dumps({"seconds": finished - fitting, "objective": objective}))


if __name__ == "__main__":
    main()
