"""Folds of aligned pairs by family, and BLOSUM62 in Biopython's aligner."""

import click

from experiments.step import start, write_lines
from svmstruct_py import Source
from svmstruct_py.problems.align.files import read_aligned


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("number", type=int)
@click.argument("n_folds", type=int)
@click.argument("part", type=click.Choice(["train", "test"]))
@click.argument("path")
@click.argument("output")
def fold(number: int, n_folds: int, part: str, path: str, output: str) -> None:
    """Keep each family, which a title names before its first slash, on one side."""
    pairs = read_aligned(Source(path)).pairs
    families = [first.title.partition("/")[0] for first, _ in pairs]
    held_out = set(sorted(set(families))[number - 1 :: n_folds])
    both = zip(pairs, families, strict=True)
    kept = [pair for pair, family in both if (family in held_out) == (part == "test")]
    write_lines(output, (f">{record.title}\n{record.row}" for pair in kept for record in pair))


@main.command()
@click.option("--free-ends", is_flag=True)
@click.argument("test")
@click.argument("output")
def blosum62(free_ends: bool, test: str, output: str) -> None:
    """A gap of k letters costs 11 + k, as in BLAST."""
    from Bio.Align import PairwiseAligner, substitution_matrices

    matrix = substitution_matrices.load("BLOSUM62")
    aligner = PairwiseAligner(substitution_matrix=matrix, open_gap_score=-12, extend_gap_score=-1)
    if free_ends:
        aligner.end_gap_score = 0
    examples, lines = read_aligned(Source(test)), []
    for pair, (sequences, _) in zip(examples.pairs, examples, strict=True):
        best = aligner.align(*sequences)[0]
        lines += [f">{record.title}\n{best[k]}" for k, record in enumerate(pair)]
    write_lines(output, lines)


if __name__ == "__main__":
    start(main)
