"""The compiled conversions between numbers and text, against Python's own."""

import numpy as np
import pytest

from svmstruct_py.cython_ext.text.format_numbers import format_entries
from svmstruct_py.cython_ext.text.scan_svmlight import count_lines, scan_svmlight


def awkward_values(rng):
    anywhere = rng.normal(size=20_000) * 10.0 ** rng.integers(-20, 12, 20_000)
    short = rng.integers(-2000, 2000, 5000) * 10.0 ** rng.integers(-18, 7, 5000)
    ties = (rng.integers(10**7, 10**8, 5000) + 0.5) / 10.0 ** rng.integers(0, 23, 5000)
    edges = np.outer([1, 0.99999999, 0.999999995, 0.9999999949], 10.0 ** np.arange(-20, 12)).ravel()
    near = np.concatenate([ties, edges])
    others = [0.0, -0.0, 5e-324, -2.2250738585e-308, 1.7e308, np.inf, np.nan, 2.0**-12, 0.5]
    beside = np.nextafter(near, 0), np.nextafter(near, np.inf)
    return np.concatenate([anywhere, short, near, *beside, others])


def test_entries_are_written_as_printf_writes_them():
    rng = np.random.default_rng(0)
    values = awkward_values(rng)
    ids = rng.integers(0, 2**63, len(values)) >> rng.integers(0, 64, len(values))
    ids[:4] = 0, 10**8, 10**16, 2**63 - 1
    expected = [b"%d:%.8g" % pair for pair in zip(ids.tolist(), values.tolist(), strict=True)]
    assert format_entries(np.array([0, len(ids)]), ids, values)[0].split(b" ") == [b"", *expected]
    ones = [b" 0:1 100000000:1", b"", b" 10000000000000000:1"]
    assert format_entries(np.array([0, 2, 2, 3]), ids, None) == ones


@pytest.mark.parametrize("ending", ["\n", " \n", "#é\n", "\t# a long comment\n"])
def test_numbers_of_every_length_are_read_up_to_the_end_of_the_text(ending):
    rng = np.random.default_rng(1)
    for n_id in range(1, 19):
        for n_fraction in range(26):
            digits = "".join(map(str, rng.integers(0, 10, n_id + n_fraction)))
            id_, value = digits[:n_id], f"-{n_id % 3}.{digits[n_id:]}"
            found = scan_svmlight(f"1 {id_}:{value}{ending}".encode(), 1)
            assert found.ids.tolist() == [int(id_)]
            assert found.values.tobytes() == np.float64(value).tobytes()


def test_ones_before_the_first_other_value_are_kept_even_in_sorted_rows():
    found = scan_svmlight(b"1 5:1 2:1.0\n1 9:1 3:0.5 1:1\n", 1)
    assert found.ids.tolist() == [2, 5, 1, 3, 9]
    assert found.values.tolist() == [1, 1, 1, 0.5, 1]


@pytest.mark.parametrize("size", [0, 63, 64, 65, 255 * 64, 256 * 64, 100_003])
def test_lines_are_counted(size):
    text = np.random.default_rng(size).choice(np.array([10, 32, 138], np.uint8), size).tobytes()
    assert count_lines(text) == text.count(b"\n")
    assert count_lines(b"\n" * size) == size
