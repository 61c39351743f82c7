"""Data that plainly is not what it would be taken for is refused, and other data is not."""

import numpy as np
import pytest

from svmstruct_py import InputError, learn, load, named_weights
from svmstruct_py.core.model import classify_file
from svmstruct_py.core.pool import Pool
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.estimators import SequenceTagger

WORDS = {"DT": ["the", "a"], "NN": ["pump", "valve", "tank"], "VB": ["feeds", "fills"]}
TAGS = [("DT", "B-NP"), ("NN", "I-NP"), ("VB", "B-VP"), ("DT", "B-NP"), ("NN", "I-NP")]


def phrases(n, change=lambda *row: row):
    rng = np.random.default_rng(n)
    return [[change(str(rng.choice(WORDS[t])), t, chunk) for t, chunk in TAGS] for _ in range(n)]


def text(sentences):
    return "".join("".join(" ".join(map(str, r)) + "\n" for r in s) + "\n" for s in sentences)


def table(n, change=lambda *row: row):
    rng = np.random.default_rng(n)
    rows = zip(rng.choice(["red", "blue"], n), rng.choice(["big", "wee"], n), strict=True)
    return [[change(a, b, "yes" if a == "red" else "no") for a, b in rows]]


def vectors(ids, pairs=False, n=60):
    rng = np.random.default_rng(0)

    def line(k):
        head = f"{k % 2} a{k} b{k}" if pairs else k % 3 + 1
        values = " ".join(f"{id_}:{rng.normal(k % (2 if pairs else 3)):.4f}" for id_ in ids)
        return f"{head} qid:{k // 6 + 1} {values}\n"

    return "".join(map(line, range(n)))


MAKERS = {"sequence": phrases, "multiclass": table, "binary": table}


@pytest.mark.parametrize("problem", MAKERS)
def test_a_label_among_the_inputs_is_refused(problem, cli, write):
    write("train", text(MAKERS[problem](40, lambda a, b, label: (a, label, label))))
    said = cli("learn", "--problem", problem, "train", "model", status=1).stderr
    assert "train:1: column 1 repeats the label" in said


def test_a_label_among_features_is_refused(cli, write):
    write("train", "".join(f"{k % 3} qid:{k // 5} 1:0.5 2:{k % 3}\n" for k in range(60)))
    said = cli("learn", "--problem", "sequence", "train", "model", status=1).stderr
    assert "feature 2 repeats the label" in said
    y = phrases(20, lambda word, tag, chunk: chunk)
    for change in (lambda w, t, chunk: (w, chunk), lambda w, t, chunk: {"w": w, "y": chunk}):
        with pytest.raises(ValueError, match="repeats the label"):
            SequenceTagger().fit(phrases(20, change), y)
    with pytest.raises(InputError, match="repeats the label"):
        learn(zip(phrases(20, lambda w, t, chunk: (w, chunk)), y, strict=True), "sequence")


def test_another_taggers_guesses_may_be_an_input(cli, write):
    sentences = phrases(40, lambda word, tag, chunk: (word, chunk, chunk))
    for sentence in sentences[:5]:
        sentence[0] = ("the", "I-NP", "B-NP")
    said = cli("learn", "--input-columns", "0,1", write("train", text(sentences)), "model").stderr
    assert "in IOB2" in said


@pytest.mark.parametrize("problem", MAKERS)
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda a, b, label: (b, a, label), "another order"),
        (lambda a, b, label: (b, a), "another order"),
        (lambda a, b, label: (a, "_", label), "column 1 is empty"),
        (lambda a, b, label: (a, b, "?"), None),
        (lambda a, b, label: (a, b, "_"), None),
        (lambda a, b, label: (a + "ish", b, label), None),
    ],
)
def test_test_columns(problem, change, cause, cli, write):
    cli("learn", "--problem", problem, write("train", text(MAKERS[problem](40))), "model")
    write("test", text(MAKERS[problem](30, change)))
    result = cli("classify", "test", "model", status=int(bool(cause)))
    assert "test:1: " in result.stderr and cause in result.stderr if cause else not result.stderr
    assert cli("classify", write("one", text(MAKERS[problem](1, change))), "model").stdout


def test_a_column_that_was_mostly_blank_may_be_blank(cli, write):
    sentences = phrases(40, lambda word, tag, chunk: (word, "_", chunk))
    sentences[0][0] = ("the", "listed", "B-NP")
    cli("learn", write("train", text(sentences)), "model")
    assert cli("classify", write("test", text(sentences[1:])), "model").stdout


def test_a_column_that_was_rarely_blank_may_not(cli, write):
    sentences = phrases(40)
    sentences[0][0] = ("the", "_", "B-NP")
    cli("learn", write("train", text(sentences)), "model")
    write("test", text(phrases(9, lambda word, tag, chunk: (word, "_", chunk))))
    assert "is empty" in cli("classify", "test", "model", status=1).stderr


def test_unknown_values_alone_are_refused(cli, write):
    write("template", "U:%x[0,0]\nB\n")
    cli("learn", "--template", "template", write("train", text(phrases(20))), "tagger")
    cli("learn", "--problem", "multiclass", write("table", text(table(40))), "classifier")
    write("test", text(phrases(20, lambda *row: ("new", "NEW"))))
    for model in ("tagger", "classifier"):
        assert "knows no feature" in cli("classify", "test", model, status=1).stderr


@pytest.mark.parametrize("place", [0, 1, 5])
def test_one_odd_sentence_in_a_stream_is_answered(place, write):
    model, sentences = learn(write("train", text(phrases(40)))), phrases(6)
    sentences[place] = [(tag, word, chunk) for word, tag, chunk in sentences[place]] * 12
    sentences = [each if at == place else each * 5 for at, each in enumerate(sentences)]
    stream = Source._of_blocks("-", (text([each]).encode() for each in sentences))
    found = b"".join(classify_file(model, stream, Pool(1), "best", False))
    assert found.count(b"\n\n") == len(sentences)


@pytest.mark.parametrize("problem", ["sequence", "cluster"])
@pytest.mark.parametrize(
    ("ids", "cause"),
    [
        ([7, 8], "knows no feature"),
        ([1, 2, 3, 4], "have length 4, but had 3"),
        ([1, 3], "feature 2 is always missing"),
    ],
)
def test_test_vectors(problem, ids, cause, cli, write):
    pairs = problem == "cluster"
    cli("learn", "--problem", problem, write("train", vectors([1, 2, 3], pairs)), "model")
    said = cli("classify", write("test", vectors(ids, pairs)), "model", status=1).stderr
    assert "test:1: " in said
    assert cause in said
    assert cli("classify", write("small", vectors(ids, pairs, 6)), "model").stdout
    unlabelled = "".join("?" + line[1:] for line in vectors([1, 2, 3], pairs).splitlines(True))
    expected = cli("classify", "train", "model").stdout
    assert cli("classify", write("test", unlabelled), "model").stdout == expected


def test_the_original_programs_accept_any_vectors(svm, write):
    svm("svm_hmm_learn -c 1", write("own", vectors([1, 2, 3])), "model")
    assert "Average loss" in svm("svm_hmm_classify", write("new", vectors([7])), "model", "out").out


def test_inputs_in_memory():
    X, y = phrases(20, lambda word, tag, _: (word, tag)), phrases(20, lambda *row: row[2])
    tagger = SequenceTagger().fit(X, y)
    for predict in (tagger.predict, tagger.model_.predict):
        with pytest.raises(InputError, match="another order"):
            predict([[token[::-1] for token in each] for each in X])
    dense = SequenceTagger().fit([[[1, 0], [0, 1]]], [["a", "b"]]).model_
    with pytest.raises(InputError, match="length 3, but had 2"):
        dense.predict([[[1, 0, 1]]])
    named = SequenceTagger().fit(phrases(20, lambda word, *_: {"w": word}), y)
    with pytest.raises(ValueError, match="knows no feature"):
        named.predict(phrases(20, lambda word, *_: {"word": word}))


@pytest.mark.parametrize("header", ["", "width height class\n"])
@pytest.mark.parametrize("unit", [1, 0.25])
def test_a_table_of_numbers_gets_its_cause_and_the_way_out(header, unit, cli, write):
    rows = "".join(f"{k * unit} {k * k * unit} {'ab'[k % 2]}\n" for k in range(30))
    write("train", header + rows)
    said = cli("learn", "--problem", "sequence", "train", "model", status=1).stderr
    assert ": this is a table of numbers" in said
    assert "SVM-light" in said
    assert "--format conll" in said
    cli("learn", "--problem", "sequence", "--format", "conll", write("train", rows), "model")


@pytest.mark.parametrize("order", [list, sorted])
def test_a_table_of_categories_is_no_sentence(order, cli, write):
    said = cli("learn", write("train", text([order(table(60)[0])])), "model", status=1).stderr
    assert "train:1: this looks like a table" in said
    assert "--problem multiclass" in said


def test_one_long_sequence_is_no_table(cli, write):
    tagged = phrases(60, lambda word, tag, chunk: (word, word[-1], tag))
    rolls = [(k * k % 6 + 1, "FL"[k // 20 % 2]) for k in range(200)]
    for rows in ([row for each in tagged for row in each], tagged[0], rolls):
        assert "1 sequence" in cli("learn", write("train", text([rows])), "model").stderr


@pytest.mark.parametrize(
    "options", [{}, {"method": "crf"}, {"emission_order": 1}, {"kernel": "rbf"}, {"min_count": 2}]
)
def test_a_saved_tagger_knows_its_named_features(options, write):
    X = phrases(20, lambda word, tag, _: {"w": word, "own": {"length": len(word) / 4}})
    X[0][0]["rare"], y = True, phrases(20, lambda *row: row[2])
    tagger = SequenceTagger(**options).fit(X, y)
    tagger.model_.save("model")
    model, new = load("model"), [[{"w": "tank", "unseen": 1}, {"w:fills"}], []]
    assert model.predict(X) == y
    assert model.predict(new) == tagger.predict(new)
    if "kernel" not in options:
        weights = {row[1:3]: row[3] for row in named_weights(model) if row[0] == "features"}
        coef = tagger.coef_[list(tagger.classes_).index("I-NP"), tagger.vocabulary_["w:pump"]]
        assert weights["w:pump", "I-NP"] == coef


def test_lists_in_conllu_have_distinct_sentence_ids(cli, write):
    words = "1\tGo\t_\tVERB\t_\t_\t_\t_\t_\t_\n2\thome\t_\tADV\t_\t_\t_\t_\t_\t_\n\n"
    write("train", f"# newdoc id = d\n# sent_id = 5%\n{words}# sent_id = b\n{words}")
    cli("learn", "train", "model")
    listed = cli("classify", "--n-best", 3, "train", "model").stdout
    ids = [line.split()[-1] for line in listed.splitlines() if "sent_id" in line]
    assert ids == ["5%", "5%.rank2", "5%.rank3", "b", "b.rank2", "b.rank3"]
    assert listed.count("newdoc") == 1
    assert '"accuracy": 1.0' in cli("evaluate", "--json", "train", write("lists", listed)).stdout
