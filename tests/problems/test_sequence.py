"""Tagging files: features, formats, and what comes out."""

import pickle
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from seqeval import scheme

from support import EXAMPLES
from support.scores import measures_in
from svmstruct_py import InputError, learn, load

TRAIN, TEST = (EXAMPLES / "recipes" / f"{name}.conll" for name in ("train", "test"))
THREE_COLUMNS = "the D B-NP\ncat N I-NP\nsat V B-VP\n\n# S O\na D B-NP\ndog N I-NP\n"
CONLLU = (
    "# text = Don't go\n"
    "1-2\tDon't\t_\t_\t_\t_\t_\t_\t_\t_\n"
    "1\tDo\tdo\t{}\tVB\t_\t3\taux\t_\t_\n"
    "2\tn't\tnot\t{}\tRB\t_\t3\tadvmod\t_\t_\n"
    "2.1\tyou\tyou\tPRON\tPRP\t_\t_\t_\t_\t_\n"
    "3\tgo on\tgo\t{}\tVB\t_\t0\troot\t_\t_\n\n"
)


def last_column(text):
    return [line.split()[-1] for line in text.splitlines() if line]


def test_predictions_are_the_test_file_with_one_more_column(cli):
    cli("learn", TRAIN, "model")
    lines = cli("classify", TEST, "model").stdout.splitlines()
    assert [line.rpartition(" ")[0] for line in lines] == TEST.read_text().splitlines()
    cli("classify", TEST, "model", "predictions")
    assert measures_in(cli("evaluate", "--json", TEST, "predictions").stdout)["f1"] > 0.85


@pytest.mark.parametrize("label", ["", " O", " ?"])
def test_classify_never_uses_the_answers(label, cli, write):
    cli("learn", TRAIN, "model")
    lines = [line and line.split()[0] + label for line in TEST.read_text().splitlines()]
    blank = cli("classify", write("blank", "\n".join(lines)), "model")
    assert last_column(blank.stdout) == last_column(cli("classify", TEST, "model").stdout)
    assert not blank.stderr


def test_svmhmm_classify_never_uses_the_answers(cli, write):
    lines = ["qid:9 1:1", "qid:9 2:0.5", "qid:3 2:1 99:4", "qid:3 7:1"]
    write("train", "".join(f"{y} {x}\n" for y, x in zip(["+1", 0, 0, "verb"], lines, strict=True)))
    cli("learn", "--problem", "sequence", "train", "model")
    for label in ("", "0 ", "77 "):
        write("test", "".join(f"{label}{line}\n" for line in lines))
        assert cli("classify", "test", "model").stdout == "+1\n0\n0\nverb\n"


def test_conllu_keeps_everything_but_the_predicted_column(cli, write):
    gold = CONLLU.format("AUX", "PART", "VERB")
    cli("learn", write("gold", gold), "model")
    assert cli("classify", write("test", CONLLU.format(*"___")), "model").stdout == gold
    write("predicted", CONLLU.format("AUX", "PART", "AUX"))
    assert measures_in(cli("evaluate", "--json", "gold", "predicted").stdout)["accuracy"] == 2 / 3


def test_conllu_columns_can_be_chosen(cli, write):
    gold = CONLLU.format("AUX", "PART", "VERB")
    cli("learn", "--label-column", "xpos", "--input-columns", "FORM,UPOS", write("gold", gold), "m")
    write("test", gold.replace("\tVB\t", "\t_\t").replace("\tRB\t", "\t_\t"))
    assert cli("classify", "test", "m").stdout == gold
    assert measures_in(cli("evaluate", "--json", "--model", "m", "gold", "test").stdout) == {
        "accuracy": 0,
        "sequence_accuracy": 0,
    }
    refused = cli("learn", "--input-columns", "FORM,UPOS", "gold", "m", status=2)
    assert "cannot also be an input" in refused.stderr


def test_the_label_can_come_first(cli, write):
    cli("learn", "--label-column", 0, write("train", "DET\tthe\nNOUN\tcat\n"), "model")
    cli("classify", write("test", "the\ncat\n"), "model", "found")
    assert Path("found").read_text() == "the DET\ncat NOUN\n"
    assert "100.00%" in cli("evaluate", "--model", "model", "train", "found").stdout


def test_document_marks_part_sentences_and_are_kept(cli, write):
    marked = "-DOCSTART- -X- O\n" + THREE_COLUMNS.replace("\n\n", "\n-DOCSTART- -X- O\n")
    assert "2 sequences, 6 tokens" in cli("learn", write("train", marked), "model").stderr
    lines = cli("classify", "train", "model").stdout.splitlines()
    assert lines == [f"{line} {line.split()[-1]}" for line in marked.splitlines()]


def test_a_test_file_with_a_column_missing_is_refused(cli, write):
    cli("learn", write("train", THREE_COLUMNS), "model")
    found = cli("classify", write("test", "\nthe B-NP\ncat I-NP\n"), "model", "out", status=1)
    assert "test:2: a column is missing" in found.stderr
    assert not Path("out").exists()


def test_an_input_column_may_hold_another_taggers_labels(cli, write):
    cli("learn", write("train", "a X X\nb Y Y\nc X Y\n"), "model")
    assert cli("classify", write("test", "a X\nb Y\n"), "model").stdout == "a X X\nb Y Y\n"


def test_unseen_labels_get_one_warning(cli, write):
    cli("learn", write("train", THREE_COLUMNS), "model")
    found = cli("classify", write("test", "a D B-NP\nb N I-NEW\nc N I-NEW\n"), "model")
    assert found.stderr.count("I-NEW") == 1


def test_words_match_across_encodings_and_normal_forms(cli, write):
    text = "año X\n\nano Y\n\nun\u00a0año Z\n"
    options = ["--encoding", "latin-1", "--template", write("t", "U:%x[0,0]\nB")]
    cli("learn", *options, write("a", text.encode("latin-1")), "m")
    decomposed = unicodedata.normalize("NFD", text)
    found = cli("classify", write("test", decomposed), "m").stdout
    assert found.split("\n") == [line and f"{line} {line[-1]}" for line in decomposed.split("\n")]


@pytest.mark.parametrize("options", [{}, {"transition_order": 0}, {"emission_order": 1, "beam": 2}])
@pytest.mark.parametrize(
    ("rules", "tags"),
    [
        (scheme.IOB2, "B-X I-X B-X O B-Y I-Y I-Y B-X"),
        (scheme.IOBES, "B-X E-X S-X O B-Y I-Y E-Y S-Y"),
        (scheme.IOE2, "I-X E-X E-X O I-Y I-Y E-Y E-X"),
    ],
)
def test_predicted_chunks_are_well_formed(rules, tags, options, tmp_path):
    words = list("abcdefgh")
    learn([(words, tags.split())], "sequence", **options).save(tmp_path / "model")
    inputs = np.random.default_rng(0).choice(words, (200, 5)).tolist()

    def stray_tags(**settings):
        predicted = load(tmp_path / "model", **settings).predict(inputs)
        chunks = [chunk for each in scheme.Entities(predicted, rules).entities for chunk in each]
        tagged = sum(tag != "O" for sequence in predicted for tag in sequence)
        return tagged - sum(chunk.end - chunk.start for chunk in chunks)

    assert stray_tags() == 0
    assert stray_tags(ill_formed=True) > 0


@pytest.mark.parametrize("min_count", [1, 3])
def test_templates_give_the_features_that_crfpp_would_spell_out(min_count, write):
    """The same objective is reached from strings, expanded here, given as SVM-hmm features."""
    sentences = [
        [line.split() for line in block.splitlines()] for block in TRAIN.read_text().split("\n\n")
    ]
    template = "U:%x[-2,0]\nU:%x[1,0]\nUa:%lower[0,0]/%suffix2[1,0]!\nUp%prefix2[0,0]\nUbias\nB\n"

    def strings(words, t):
        def at(k, view=str):
            return (
                f"_B{k}" if k < 0 else f"_B+{k - len(words)}" if k >= len(words) else view(words[k])
            )

        pair = f"{at(t, str.lower)}/{at(t + 1, lambda word: word[-2:].lower())}"
        return [f"U:{at(t - 2)}", f"U:{at(t + 1)}", f"Ua:{pair}", f"Up{words[t][:2].lower()}", "Ub"]

    rows = [[strings([w for w, _ in s], t) for t in range(len(s))] for s in sentences]
    counts = Counter(name for sentence in rows for row in sentence for name in row)
    ids = {name: k for k, name in enumerate(counts) if counts[name] >= min_count}
    examples = [
        ([Counter(ids[name] for name in row if name in ids) for row in x], [tag for _, tag in s])
        for x, s in zip(rows, sentences, strict=True)
    ]
    expected = learn(examples, "sequence", c=10, gap=1e-5)
    found = learn(TRAIN, template=write("t", template), min_count=min_count, c=10, gap=1e-5)
    assert found.certificate.primal == pytest.approx(expected.certificate.primal, rel=2e-5)


def test_b_templates_pair_a_feature_with_two_labels(cli, write):
    """The second label is the first one's, flipped if the word is "flip": unary scores fail."""
    pairs = ["a A\nkeep A", "b B\nkeep B", "a A\nflip B", "b B\nflip A"]
    write("train", "\n\n".join(pairs))
    for template, fits in (("U:%x[0,0]\nB", False), ("U:%x[0,0]\nB1:%x[0,0]", True)):
        cli("learn", "-c", 100, "--template", write("t", template), "train", "model")
        Path("t").unlink()
        found = last_column(cli("classify", "train", "model").stdout)
        assert (found == last_column("\n".join(pairs))) is fits


def test_a_template_without_b_has_no_transitions(cli, write):
    found = cli("learn", "--template", write("t", "U:%x[0,0]"), write("train", "a X\nb Y"), "m")
    assert "no B line" in found.stderr
    assert load("m").problem.size_psi == 4


def test_long_and_empty_sequences_in_memory():
    words, tags = ["a", "b", "c"] * 4000, ["X", "Y", "Z"] * 4000
    model = learn([(words, tags), ([], [])], "sequence")
    # The errors of this sequence form clusters too large to keep piece by piece.
    other = learn([(words, tags)], "sequence", c=model.certificate.c / 2, solver="1-slack")
    certificates = (model.certificate, other.certificate)
    assert model.certificate.converged
    assert max(each.dual for each in certificates) <= min(each.primal for each in certificates)
    assert model.predict([[], words, ["a"]]) == [[], tags, ["X"]]
    assert model.predict([]) == []


def test_a_state_space_beyond_memory_is_refused():
    example = ([str(k) for k in range(2000)], list(range(2000)))
    with pytest.raises(InputError, match=r"(?s)GiB of memory.*transition_order"):
        learn([example], "sequence", transition_order=3)


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ([], "no examples"),
        ([["a", "b", "c"]], "must be .x, y. pairs"),
        ([([{1: 1e-160}, {1: -1e-160}], ["X", "Y"])], "too small"),
        ([(["a"], ["X", "Y"])], "example 1 has 1 token but 2 labels"),
        ([([("a", "b"), "c"], ["X", "Y"])], "each token needs 2 strings"),
        ([([{1: float("nan")}], ["X"])], "finite"),
        ([([{1.5: 1}], ["X"])], "an input must be"),
        ([(["a"], [0.5])], "a label must be"),
    ],
)
def test_bad_examples_in_memory(examples, message):
    with pytest.raises(InputError, match=message):
        learn(examples, "sequence")


@pytest.mark.parametrize(
    "template", ["U:%x[0,0]\nB:%x[-2,0]/%x[-1,0]/%x[0,0]/%x[1,0]/%x[2,0]", "B:%x[0,0]"]
)
def test_the_solvers_agree_when_a_table_has_no_features(template, write):
    options = {"template": write("t", template), "min_count": 8, "c": 10, "gap": 1e-3}
    first, second = (learn(TRAIN, solver=s, **options).certificate for s in ("n-slack", "1-slack"))
    assert first.primal == pytest.approx(second.primal, rel=2e-3)
    assert first.dual <= second.primal


def test_the_hard_margin_works_with_a_beam():
    certificate = learn(TRAIN, c=float("inf"), beam=5).certificate
    assert (certificate.converged, certificate.kind) == (True, "estimate")


def test_a_model_can_be_sent_to_another_process():
    model = learn(TRAIN)
    inputs = [["Add", "two", "eggs"]]
    assert pickle.loads(pickle.dumps(model)).predict(inputs) == model.predict(inputs)


def test_likely_mix_ups_are_refused(cli, write):
    write("dense", "1 0.5 0.3\n2 0.1 0.9\n\n1 0.2 0.3\n")
    assert "dense:1: the input columns hold real" in cli("learn", "dense", "m", status=1).stderr
    write("gold", "a X\nb Y\n"), write("found", "a X X\nb Y X\n")
    assert "GOLD PREDICTIONS" in cli("evaluate", "found", "gold", status=1).stderr
    assert "Warning" not in cli("evaluate", "gold", "found").stderr
    write("ud", gold := CONLLU.format("AUX", "PART", "VERB"))
    write("xpos", gold.replace("\tRB\t", "\tVB\t"))
    assert "but XPOS differs" in cli("evaluate", "ud", "xpos", status=1).stderr
    assert "100.00%" in cli("evaluate", "--label-column", "UPOS", "ud", "xpos").stdout
