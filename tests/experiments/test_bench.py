import math

import pytest

from experiments.bench_parse_rows import nltk
from experiments.bench_setup import Bench

SHORT = "(TOP (S (NP (DT a) (NN dog)) (VP (VBZ runs))))\n"
LONG = "(TOP (S (NP (DT a) (NN dog)) (VP (VBZ sees) (NP (DT a) (NN cat)))))\n"
BACKWARDS = "(TOP (S (VP (VBZ runs)) (NP (NN dog) (DT a))))\n"
NEW_TAG = "(TOP (S (NP (PRP it)) (VP (VBZ runs))))\n"


@pytest.mark.slow
def test_parsing_row_times_the_sentences_that_both_parsers_can_derive(tmp_path):
    (tmp_path / "tasks").mkdir()
    (tmp_path / "tasks/parse-wsj.train.mrg").write_text(3 * SHORT + LONG)
    (tmp_path / "tasks/parse-wsj.test.mrg").write_text(SHORT + BACKWARDS + NEW_TAG + LONG)

    row = nltk(Bench(tmp_path, None, tmp_path, 1))

    # Only VP has a choice: counts of 3 and 1, each smoothed by 0.1.
    expected = math.log(3.1 / 4.2 * 1.1 / 4.2)
    for side in (row.ours, row.peer):
        assert "for 2 of 4;" in side.result
        assert float(side.result.split()[-1]) == pytest.approx(expected)
