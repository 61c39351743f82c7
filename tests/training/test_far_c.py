"""The warning about a C that is far from the default."""

import pytest

from support import EXAMPLES

TRAIN = EXAMPLES / "recipes" / "train.conll"


@pytest.mark.parametrize(
    ("factor", "words"),
    [(1 / 400, "400 times below"), (1 / 20, ""), (50, ""), (1000, "1,000 times above")],
)
def test_a_far_c_is_named_with_the_default(factor, words, cli):
    told = cli("learn", "--max-iterations", "1", TRAIN, "model").stderr
    default = told.partition("Chosen from the data: -c ")[2].split()[0]
    c = factor * float(default)
    told = cli("learn", "-q", "--max-iterations", "1", "-c", c, TRAIN, "model").stderr
    assert (f"{words} the default for this data, {default}," in told) == bool(words)
    assert ("multiply its C by the 60 examples" in told) == ("below" in words)


def test_the_originals_programs_do_not_judge_c(svm):
    output = svm("svm_rank_learn -c 0.00001", EXAMPLES / "search" / "train.dat", "model")
    assert "default" not in output.out + output.err
