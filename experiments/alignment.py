"""Q on balifam for the learned scores, beside BLOSUM62 in Biopython's aligner."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click
from Bio.Align import PairwiseAligner, substitution_matrices

from svmstruct_py import Source, learn
from svmstruct_py.problems.align import AlignProblem
from svmstruct_py.problems.align.files import Aligned, read_aligned
from svmstruct_py.problems.align.rows import Rows

Align = Callable[[Sequence[Rows]], list[Rows]]
N_FOLDS = 3


def blosum62(train: Aligned, free_ends: bool = False) -> Align:
    """A gap of k letters costs 11 + k, as in BLAST."""
    matrix = substitution_matrices.load("BLOSUM62")
    aligner = PairwiseAligner(substitution_matrix=matrix, open_gap_score=-12, extend_gap_score=-1)
    if free_ends:
        aligner.end_gap_score = 0

    def align(pairs: Sequence[Rows]) -> list[Rows]:
        return [(best[0], best[1]) for best in (aligner.align(*pair)[0] for pair in pairs)]

    return align


def learned(train: Aligned, **options: Any) -> Align:
    return learn(train, "align", **options).predict


MODELS: dict[str, Callable[[Aligned], Align]] = {
    "BLOSUM62 (11, 1)": blosum62,
    "BLOSUM62 (11, 1), free end gaps": partial(blosum62, free_ends=True),
    "no options": learned,
    "`--context 2`": partial(learned, context=2),
    "`--mode local`": partial(learned, mode="local"),
    "`--all-columns`": partial(learned, all_columns=True),
}


def folds(examples: Aligned) -> Iterator[tuple[Aligned, Aligned]]:
    """Keep each family, which a title names before its first slash, on one side."""
    families = [first.title.partition("/")[0] for first, _ in examples.pairs]
    fold_of = {family: k % N_FOLDS for k, family in enumerate(sorted(set(families)))}
    both = list(zip(examples.pairs, families, strict=True))
    for fold in range(N_FOLDS):
        yield (
            Aligned([pair for pair, family in both if fold_of[family] != fold]),
            Aligned([pair for pair, family in both if fold_of[family] == fold]),
        )


def row(make: Callable[[Aligned], Align], splits: Sequence[tuple[Aligned, Aligned]]) -> str:
    found: list[tuple[Rows, Rows]] = []
    training = aligning = 0.0
    for train, test in splits:
        inputs, started = [x for x, _ in test], time.perf_counter()
        align, trained = make(train), time.perf_counter()
        found += zip(inputs, align(inputs), strict=True)
        training, aligning = training + trained - started, aligning + time.perf_counter() - trained
    gold = Aligned([pair for _, test in splits for pair in test.pairs])
    scores = AlignProblem().score(gold, Aligned.of(found)).measures
    qs = " | ".join(f"{100 * scores[name]:.2f}" for name in ("q", "mean_q"))
    return f"{qs} | {training:.1f} s | {aligning:.2f} s"


@click.command()
@click.option("--shared", envvar="SHARED", default="../shared", type=click.Path(path_type=Path))
@click.option("--validate", is_flag=True, help="Cross-validate on the training file, by family.")
def main(shared: Path, validate: bool) -> None:
    paths = [shared / "data" / "tasks" / f"align-balifam.{p}.fasta.gz" for p in ("train", "test")]
    if not paths[0].is_file():
        raise click.ClickException(f"{paths[0]} is missing; set SHARED. See docs/results.md.")
    logging.basicConfig()
    train = read_aligned(Source(paths[0]))
    splits = list(folds(train)) if validate else [(train, read_aligned(Source(paths[1])))]
    click.echo("| Scores | Q | Mean Q | Training | Aligning |")
    click.echo("| --- | --- | --- | --- | --- |")
    for name, make in MODELS.items():
        click.echo(f"| {name} | {row(make, splits)} |")


if __name__ == "__main__":
    main()
