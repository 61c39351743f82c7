"""`featurize`: the lines by hand, and the same optimum as from the words."""

from pathlib import Path

import pytest

from support import EXAMPLES
from svmstruct_py import learn

TRAIN, TEST = EXAMPLES / "recipes/train.conll", EXAMPLES / "recipes/test.conll"


def read(path):
    return Path(path).read_text()


def test_the_lines_and_the_names(cli, write):
    write("t", "U:%x[0,0]\nUtag:%x[0,1]\nU:%x[-1,0]\nB\n")
    write("train", "b X O\nb Y =\n\na X O\n")
    write("test", "a Y NEW\nc Z O\n")
    write("blind", "a Y\n\nc Z\n")
    files = "train 1 test 2 blind 3 --names names --template t"
    warnings = cli("featurize", *files.split()).stderr
    assert read("names").splitlines() == [
        *("kind\tnumber\tname", "label\t1\t\\=", "label\t2\tO", "label\t3\tNEW"),
        *("feature\t1\tU:b", "feature\t2\tU:a", "feature\t3\tU:_B-1"),
        *("feature\t4\tUtag:X", "feature\t5\tUtag:Y"),
    ]
    assert read("1") == "2 qid:1 1:1 3:1 4:1 # b\n1 qid:1 1:2 5:1 # b\n2 qid:2 2:1 3:1 4:1 # a\n"
    assert read("2") == "3 qid:1 2:1 3:1 5:1 # a\n2 qid:1 2:1 # c\n"
    assert read("3") == "1 qid:1 2:1 3:1 5:1 # a\n1 qid:2 3:1 # c\n"
    assert '"NEW"' in warnings
    assert "blind has no labels" in warnings


@pytest.mark.parametrize("settings", [{}, {"min_count": 3}])
def test_the_optimum_and_the_predictions_are_those_of_the_words(cli, settings, monkeypatch):
    monkeypatch.setattr("svmstruct_py.problems.sequence.featurizing.LINES_A_BATCH", 100)
    flags = [f"--min-count={count}" for count in settings.values()]
    cli("featurize", *flags, TRAIN, "train.dat", TEST, "test.dat", "--names", "names")
    words = learn(TRAIN, c=5, gap=1e-5, **settings)
    numbers = learn("train.dat", "sequence", c=5, gap=1e-5)
    assert numbers.certificate.primal == pytest.approx(words.certificate.primal, rel=2e-5)

    words.save("words")
    numbers.save("numbers")
    rows = [line.split("\t") for line in read("names").splitlines()]
    names = {number: name for kind, number, name in rows if kind == "label"}
    expected = cli("classify", "--ill-formed", TEST, "words").stdout.split()[2::3]
    assert [names[n] for n in cli("classify", "test.dat", "numbers").stdout.split()] == expected


def test_conllu(cli, write):
    write("train", "# text\n1\tNew York\t_\tPROPN\tNNP\t_\t0\troot\t_\t_\n")
    write("t", "U:%x[0,0]\n")
    options = "--template t --label-column XPOS --names names"
    assert cli("featurize", "train", "-", *options.split()).stdout == "1 qid:1 1:1 # New York\n"
    assert read("names").endswith("label\t1\tNNP\nfeature\t1\tU:New York\n")


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("train out test", 2, "test has none"),
        ("train train", 1, "would be lost"),
        ("train test", 1, "test: this file holds"),
        ("train out test out", 1, "same file as out"),
        ("train out --names t --template t", 1, "would be lost"),
        ("train out --template t", 1, "t: SVM-hmm's format has no place"),
        ("train out --min-count 0", 2, "at least 1"),
        ("train out --min-count 99", 1, "no feature occurs 99 times"),
        ("train out ragged out2", 1, "ragged:2:"),
        ("train out wide out2", 1, "wide:1: the line has 4 columns"),
        ("train out empty out2", 1, "no examples"),
        ("vectors out", 1, "has its features already"),
        ("- out - out2", 2, "standard input"),
    ],
)
def test_a_fault_leaves_every_file_as_it_was(cli, write, line, status, message):
    files = {"train": "a X\nb Y\n", "test": "a X\n", "t": "U:%x[0,0]\nB:%x[0,0]\n", "empty": ""}
    files |= {"ragged": "a X\nb c X\n", "wide": "a b c X\n", "vectors": "1 qid:1 1:1\n"}
    for name, content in files.items():
        write(name, content)
    assert message in cli("featurize", *line.split(), status=status).stderr
    assert {path.name: read(path) for path in Path().iterdir()} == files


def test_an_earlier_output_is_replaced(cli, write):
    cli("featurize", TRAIN, "out", "--names", "names")
    cli("featurize", write("train", "a X\n"), "out", "--names", "names")
    assert read("out").count("\n") == 1
