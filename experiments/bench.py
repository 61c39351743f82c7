"""Print the benchmark as a Markdown table. Run it while nothing else is running."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from experiments import (
    bench_classifier_rows,
    bench_dependency_rows,
    bench_drop_in_rows,
    bench_graph_rows,
    bench_label_rows,
    bench_latent_rows,
    bench_parse_rows,
    bench_pass_rows,
    bench_plugin_rows,
    bench_rank_rows,
    bench_rows,
    bench_scale_rows,
    bench_serving_rows,
    bench_span_rows,
    bench_tagging_rows,
    bench_tuning_rows,
    bench_vector_rows,
)
from experiments.bench_rows import crfsuite
from experiments.bench_setup import Bench, Result, Side

ROWS = bench_rows.ROWS | bench_vector_rows.ROWS | bench_drop_in_rows.ROWS | bench_parse_rows.ROWS
ROWS |= bench_pass_rows.ROWS | bench_tuning_rows.ROWS | bench_scale_rows.ROWS
ROWS |= bench_tagging_rows.ROWS | bench_label_rows.ROWS | bench_span_rows.ROWS
ROWS |= bench_graph_rows.ROWS | bench_serving_rows.ROWS
ROWS |= bench_rank_rows.ROWS | bench_classifier_rows.ROWS
ROWS |= bench_latent_rows.ROWS | bench_plugin_rows.ROWS
ROWS |= bench_dependency_rows.ROWS
# Each task beside its fastest peer, with the share of its files that the quick form takes.
QUICK = {
    "chunking-perceptron": 1,
    "chunking-threads": 1,
    "chunk-features": 1 / 8,
    "multiclass-liblinear": 1 / 4,
    "chunking-crf-default": 1 / 4,
    "reuters-acq": 1,
    "a9a-rbf-onedal": 1,
    "penn-25-release": 1 / 4,
    "penn-40-release": 1 / 8,
    "tags-200": 1 / 8,
    "delicious": 1,
    "start-up": 1,
    "leave-one-out-rbf": 1,
}
HEADER = ("Row", "Time", "Memory", "Result", "Peer", "Time", "Memory", "Result", "Ratio")


@click.command()
@click.argument("rows", nargs=-1, type=click.Choice(list(ROWS)))
@click.option("--shared", envvar="SHARED", default="../shared", type=click.Path(path_type=Path))
@click.option(
    "--peers",
    envvar="PEERS",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder with the original programs.",
)
@click.option(
    "--release",
    envvar="RELEASE",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder with the last release's programs.",
)
@click.option("--quick", is_flag=True, help="The main rows, the long ones on part of their data.")
@click.option("--repeats", default=3, help="Short runs are repeated, and the median is kept.")
@click.option(
    "--tagging",
    nargs=2,
    multiple=True,
    metavar="TRAIN TEST",
    type=click.Path(exists=True, resolve_path=True),
    help="Compare the defaults with CRFsuite on files of your own.",
)
def main(
    rows: tuple[str, ...],
    shared: Path,
    peers: Path | None,
    release: Path | None,
    quick: bool,
    repeats: int,
    tagging: tuple[tuple[str, str], ...],
) -> None:
    chosen = {name: ROWS[name] for name in rows or (() if tagging else QUICK if quick else ROWS)}
    if chosen and not (shared / "data").is_dir():
        raise click.ClickException(f"{shared} has no data folder; set SHARED.")
    chosen |= {Path(a).name: partial(crfsuite, train=a, test=b) for a, b in tagging}
    _print(*HEADER)
    _print(*["---"] * len(HEADER))
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(shared / "data", peers, Path(scratch), repeats, release)
        for name, row in chosen.items():
            # `classify` would spare a peer's predictions, as data.
            Path(scratch, "predictions").unlink(missing_ok=True)
            share = QUICK.get(name, 1) if quick else 1
            title = name if share == 1 else f"{name}, on {share:.0%} of the data"
            _print(title, *_cells(row(replace(bench, share=share))))


def _cells(result: Result) -> list[str]:
    def side(each: Side) -> list[str]:
        memory = f"{each.run.megabytes:.0f} MB" if each.run.megabytes else ""
        return [f"{each.run.seconds:.3g} s", memory, each.result]

    if result.peer is None:
        absence = "not installed" if result.peer_name else ""
        return [*side(result.ours), result.peer_name, "", "", absence, ""]
    ratio = result.ratio or result.peer.run.seconds / result.ours.run.seconds
    shown = f"{ratio:.3g}×" if ratio < 100 else f"{ratio:,.0f}×"
    return [*side(result.ours), result.peer_name, *side(result.peer), shown]


def _print(*cells: str) -> None:
    click.echo(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
