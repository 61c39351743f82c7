"""A broken file gets its name, its line, the cause and exit status 1, and nothing is written."""

import gzip
from pathlib import Path

import pytest

GOOD = "1 1:1\n# a comment\n\n2 2:1\n"
CONLL = "a D X\nb N Y\n\nc N Y\n"
CONLLU = "1\ta\t_\tX\t_\t_\t_\t_\t_\t_\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            GOOD + "3 17:0,5",
            ':5: feature 17 has the value "0,5".\nWrite decimals with a point: 0.5.',
        ),
        (GOOD + "3 1:nan", ':5: feature 1 has the value "nan".\nValues must be finite'),
        (GOOD + "3 1:-inf", ":5: feature 1"),
        (GOOD + "3 1:1e999", ":5: feature 1"),
        (GOOD + "3 1:1e39", ":5: feature 1"),
        (GOOD + "3 1: 5", ':5: feature 1 has the value ""'),
        (GOOD + "3 1:1.2.3", ":5: feature 1"),
        (GOOD + "3 2:1 1:1 2:3", ":5: feature 2 is repeated"),
        (GOOD + "3 1:1 1:1", ":5: feature 1 is repeated"),
        (GOOD + "3 -4:1", ':5: the feature id "-4"'),
        (GOOD + f"3 {2**63}:1", ":5: the feature id"),
        (GOOD + f"3 {2**64 + 1}:1", ":5: the feature id"),
        (GOOD + "3 1:1 7", ':5: "7" is not an id:value pair'),
        (GOOD + "3 7 1:1", ':5: "3 7" is not a label'),
        (GOOD + "\x1b[32m# coloured", ':5: "\\x1b[32m" is not a label'),
        (GOOD + "3 word:1", ':5: "word:1" is not an id:value pair'),
        (GOOD + "3 cost:-1 1:1", ":5: cost is"),
        (GOOD + "1.7 1:1", ':5: the label "1.7" is not a class'),
        (GOOD + "1,2 1:1", ':5: the label "1,2" is not one class'),
        (GOOD + "1:1", ":5: the line has no label"),
        ("1 1:0,5\n2 1:1,5\n", ":1: feature 1"),
        ("1 1:nan\n", ":1: feature 1"),
        ("label,a,b\n1,0.5,2\n2,1,3\n1,2\n", ":4: the line has 2 columns, but the table has 3"),
        ("% iris\n@relation iris\n@data\n1,2\n", ':3: "@data" is not of the form @attribute'),
        (">a\nACGT\n>b\nACG\n", ':3: the row "b" has 3 columns'),
        (CONLL + "d Y\n", ":5: the line has 2 columns, but the first word has 3"),
        (CONLL + "New York N Y\n", ":5: the line has 4 columns"),
        ("\none\ncolumn\n", ":2: the line has 1 column"),
        (CONLLU * 2 + "2\tb\t_\tX\n", ":3: the line has 4 columns; CoNLL-U has 10"),
        (CONLLU * 2 + "words\n", ":3: a CoNLL-U line must start"),
        (CONLL + "\0", ":5: this is not text"),
        ("", ": the file has no examples"),
        ("\n \n# only a comment\n", ": the file has no examples"),
        (gzip.compress(CONLL.encode(), mtime=0)[:-9], ": the archive is cut off"),
    ],
)
def test_training_files(content, message, cli, write):
    assert f"Error: data{message}" in cli("learn", write("data", content), "model", status=1).stderr
    assert [path.name for path in Path().iterdir()] == ["data"]


@pytest.mark.parametrize(
    ("problem", "content", "message"),
    [
        ("multiclass", "1,2,0.5\n", ':1: the label "0.5" in column 2 is not a class'),
        ("multiclass", "@relation iris\n", ":1: the ARFF file ends before its @data line"),
        ("multiclass", "1\n2\n", ": no example has a feature"),
        ("sequence", "1 qid:1 1:1\n2 qid:x 1:1\n", ':2: qid is "x"'),
        ("sequence", "1 qid:1 1:1\n2 1:1\n", ":2: the line has no qid"),
        ("sequence", "1 qid:1 cost:2 1:1\n2 qid:1 1:1\n", ":2: the cost changes"),
    ],
)
def test_training_files_for_a_given_problem(problem, content, message, cli, write):
    found = cli("learn", "--problem", problem, write("data", content), "model", status=1)
    assert f"Error: data{message}" in found.stderr


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("U:%x[0,0]\nU:%x[0,2]\n", ":2: column 2 is not there"),
        ("# fine\nU:%x[0]\n", ':2: "%x[0]" is not a macro'),
        ("%x[0,0]\n", ':1: "%x[0,0]" does not start with U or B'),
        ("B\n", ": the file has no feature templates"),
    ],
)
def test_templates(template, message, cli, write):
    found = cli("learn", "--template", write("t", template), write("data", CONLL), "m", status=1)
    assert f"Error: t{message}" in found.stderr


@pytest.mark.parametrize(
    ("train", "test", "message"),
    [
        (CONLL, "a\n", ":1: the line has 1 column, but training had 3"),
        (CONLL, "1 1:1 2:1 3:1\n", ":1: this looks like SVM-light lines, but the model is for"),
        (CONLL, "1 1:1 2:1\n2 1:1 3:1\n", ":1: this looks like SVM-light lines, but the model is"),
        (CONLL, CONLLU, ":1: this looks like CoNLL-U"),
        (CONLLU, CONLL, ":1: a CoNLL-U line must start"),
        (GOOD, CONLL, ":1: this looks like CoNLL columns"),
        (GOOD, "word\nother\n", ":1: this looks like CoNLL columns"),
        (GOOD, GOOD + "1 1:x\n", ":5: feature 1"),
    ],
)
def test_test_files(train, test, message, cli, write):
    cli("learn", write("train", train), "model")
    found = cli("classify", write("data", test), "model", "predictions", status=1)
    assert f"Error: data{message}" in found.stderr
    assert not Path("predictions").exists()


@pytest.mark.parametrize(
    ("gold", "predictions", "message"),
    [
        (CONLL, "a X\nc Y\n", 'found:2: the files do not line up: the word "c" is "b" at gold:2'),
        (CONLL, "a X\nb Y\nc Y\n", "found:3: the files do not line up: the sentences are divided"),
        (CONLL, "a X\nb Y\n", "gold:4: no prediction for this word"),
        (CONLL, "", "gold:1: no prediction for this word"),
        (CONLL, "a X\nb Y\n\nc Y\nd Y\n", "found:5: one word too many"),
        (GOOD, "1\n", "gold:4: no prediction for this line"),
        (GOOD, "1\n2\n2\n", "found:3: one prediction too many"),
        (GOOD, GOOD, 'found:1: "1:1" is not a score'),
    ],
)
def test_files_that_do_not_line_up(gold, predictions, message, cli, write):
    found = cli("evaluate", write("gold", gold), write("found", predictions), status=1)
    assert f"Error: {message}" in found.stderr
    assert not found.stdout
