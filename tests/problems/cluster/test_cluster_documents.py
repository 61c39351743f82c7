"""Documents are paired and scored as by the CoNLL-2012 scorer."""

import json

import pytest

KEYS = [f"{m}_{side}" for m in ("muc", "b_cubed", "ceaf_e") for side in ("recall", "precision")]


def document(name, marks):
    rows = "".join(f"d\t0\t0\tw\t{mark}\n" for mark in marks.split())
    return f"#begin document ({name}); part 0\n{rows}\n#end document\n"


# The expected values are those that version 8.01 of the scorer printed.
@pytest.mark.parametrize(
    ("gold", "found", "expected"),
    [
        ("(0) (0) (1) (1) (1)", "(0) (1)|(0) (1) (1) (1)", [1] * 6),
        (
            "(0) (0)|(1) (1) (1) (0)",
            "(0) (0) (1) (1) (1)",
            [0.25, 0.333333, 0.444444, 0.633333, 0.733333, 0.733333],
        ),
        (
            "(0) (0)|(0) (1) (1) (0)",
            "(0) (0) (1) (1) (1)",
            [0.5, 0.666667, 0.541667, 0.733333, 0.9, 0.9],
        ),
        ("(0) (0) (1) (1) -", "(0) (0) (1) (1) (0)|(1)", [1, 0.5, 1, 0.444444, 0.8, 0.8]),
        ("(0 0)|(0 0) (0) -", "(0 (0) 0) (0) -", [1] * 6),
    ],
)
def test_repeated_spans_score_as_in_the_scorer(gold, found, expected, cli, write):
    files = write("gold", document("a", gold)), write("found", document("a", found))
    measures = json.loads(cli("evaluate", "--json", *files).stdout)
    assert [measures[key] for key in KEYS] == pytest.approx(expected, abs=1e-6)


def test_documents_are_paired_by_name(cli, write):
    a, b = document("a", "(0) (0) (1)"), document("b", "(0) (1) (1)")
    found = cli("evaluate", "--json", write("gold", a + b), write("found", b + a))
    assert json.loads(found.stdout)["conll_f1"] == 1
    write("found", a + b.replace("(b)", "(c)"))
    assert "gold:7: no prediction" in cli("evaluate", "gold", "found", status=1).stderr


def test_a_file_needs_a_mention_but_a_document_does_not(cli, write):
    full, empty = document("a", "(0) (0) (1)"), document("b", "- - -")
    cli("learn", write("train", full), "model")
    result = cli("classify", write("test", empty * 2), "model", status=1)
    assert "test:1: no document has a mention" in result.stderr
    assert not result.stdout
    assert cli("classify", write("test", empty + full), "model").stdout.startswith(empty)


def test_training_says_which_cluster_a_repeated_span_is_in(cli, write):
    write("train", document("a", "(0) (0)|(1) (1)"))
    assert "train:3: a mention is in two clusters" in cli("learn", "train", "model").stderr
