"""Print the benchmark as a Markdown table. Run it while nothing else is running."""

import tempfile
from functools import partial
from pathlib import Path

import click

from experiments import (
    bench_drop_in_rows,
    bench_parse_rows,
    bench_pass_rows,
    bench_rows,
    bench_scale_rows,
    bench_tuning_rows,
    bench_vector_rows,
)
from experiments.bench_rows import crfsuite
from experiments.bench_setup import Bench, Result, Side

ROWS = bench_rows.ROWS | bench_vector_rows.ROWS | bench_drop_in_rows.ROWS | bench_parse_rows.ROWS
ROWS |= bench_pass_rows.ROWS | bench_tuning_rows.ROWS | bench_scale_rows.ROWS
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
    repeats: int,
    tagging: tuple[tuple[str, str], ...],
) -> None:
    chosen = {name: ROWS[name] for name in rows or (() if tagging else ROWS)}
    if chosen and not (shared / "data").is_dir():
        raise click.ClickException(f"{shared} has no data folder; set SHARED.")
    chosen |= {Path(a).name: partial(crfsuite, train=a, test=b) for a, b in tagging}
    _print(*HEADER)
    _print(*["---"] * len(HEADER))
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(shared / "data", peers, Path(scratch), repeats)
        for name, row in chosen.items():
            _print(name, *_cells(row(bench)))


def _cells(result: Result) -> list[str]:
    def side(each: Side) -> list[str]:
        memory = f"{each.run.megabytes:.0f} MB" if each.run.megabytes else ""
        return [f"{each.run.seconds:.3g} s", memory, each.result]

    if result.peer is None:
        absence = "not installed" if result.peer_name else ""
        return [*side(result.ours), result.peer_name, "", "", absence, ""]
    ratio = result.peer.run.seconds / result.ours.run.seconds
    shown = f"{ratio:.3g}×" if ratio < 100 else f"{ratio:,.0f}×"
    return [*side(result.ours), result.peer_name, *side(result.peer), shown]


def _print(*cells: str) -> None:
    click.echo(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
