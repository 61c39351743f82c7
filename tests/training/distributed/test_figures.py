"""What docs/reference/results.md claims of Dask on real data."""

import pytest

from experiments import distributed as figures

pytest.importorskip("distributed")
pytestmark = pytest.mark.slow


@pytest.fixture
def table(shared, tmp_path):
    def table(make):
        _, *rows = make(figures.Setup(shared / "data", tmp_path))
        return [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows]

    return table


def test_two_workers_reach_the_optimum_though_one_is_killed(table):
    rows = table(figures.optimum)
    for name in ("OCR letters", "Chunking", "Parsing"):
        primals, duals = ([float(row[k]) for row in rows if row[0] == name] for k in (2, 3))
        assert len(primals) == 3
        assert max(duals) <= min(primals) <= max(primals) <= 1.0102 * max(duals)


def test_memory_falls_with_the_shards_and_the_drivers_does_not_grow(table):
    rows = [row[2:] for row in table(figures.memory) if row[3]]
    drivers, workers = ([int(row[k][:-3].replace(",", "")) for row in rows] for k in (0, 1))
    assert drivers[1] < 1.25 * drivers[0]
    assert workers[1] > workers[2] > workers[3]
