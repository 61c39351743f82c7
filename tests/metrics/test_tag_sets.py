"""Tags in every spelling are scored as seqeval scores their plain form, or refused."""

import json

import numpy as np
import pytest
from seqeval.metrics import f1_score, precision_score

from svmstruct_py import learn


def tagging(seed):
    """Return gold tags whose chunks never touch, and predictions that lose some of them."""
    rng, gold, found = np.random.default_rng(seed), [], []
    for _ in range(40):
        gold.append([])
        found.append([])
        for kind in rng.choice(["PER", "LOC"], 2):
            chunk = [f"B-{kind}", *[f"I-{kind}"] * rng.integers(3)]
            kept = rng.integers(len(chunk) + 1) if rng.random() < 0.3 else len(chunk)
            gold[-1] += ["O", "O", *chunk]
            found[-1] += ["O", "O", *chunk[:kept], *["O"] * (len(chunk) - kept)]
    return gold, found


def columns(*taggings):
    sentences = zip(*taggings, strict=True)
    return "\n".join(
        "".join(f"w {' '.join(row)}\n" for row in zip(*each, strict=True)) for each in sentences
    )


@pytest.fixture
def evaluate(cli, write):
    def evaluate(gold, *found, status=0):
        files = write("gold", columns(gold)), write("found", columns(*found))
        result = cli("evaluate", "--json", *files, status=status)
        return (None if status else json.loads(result.stdout)), result.stderr

    return evaluate


def respelled(sentences, spell):
    return [list(map(spell, tags)) for tags in sentences]


@pytest.mark.parametrize(
    "spell",
    [
        str.lower,
        lambda tag: tag[2:] or tag,
        lambda tag: (tag[2:] or tag).lower(),
        lambda tag: (tag[2:] and f"{tag[2:]}-{tag[0]}") or tag,
        lambda tag: tag[0].lower(),
        lambda tag: "0" if tag == "O" else tag,
        lambda tag: "Other" if tag == "O" else tag,
    ],
)
def test_any_spelling_has_the_same_f1(spell, evaluate):
    gold, found = tagging(0)
    measures = evaluate(respelled(gold, spell), respelled(found, spell))[0]
    assert measures["f1"] == pytest.approx(f1_score(gold, found))


def test_a_zero_among_the_gold_tags_is_outside(evaluate):
    gold, found = tagging(1)
    expected, gold[0][1] = f1_score(gold, found), "0"
    measures, said = evaluate(gold, found)
    assert measures["f1"] == pytest.approx(expected)
    assert 'gold:2: "0" is not a chunk tag' in said


@pytest.mark.filterwarnings("ignore:PER seems not to be NE tag")
@pytest.mark.parametrize("side", [0, 1])
def test_a_tag_without_a_prefix_is_a_chunk_that_matches_no_other(side, evaluate):
    both = tagging(2)
    both[side][0][0] = "PER"
    measures, said = evaluate(*both)
    assert measures["precision"] == pytest.approx(precision_score(*both))
    assert measures["f1"] == pytest.approx(f1_score(*both))
    assert f"{['gold', 'found'][side]}:1:" in said


@pytest.mark.parametrize(
    "tags",
    [
        "o m m a n d i n g",
        "b o o k",
        "s u b l i m e l o b e",
        "Z O O",
        "O V D N P O V A ^ S L E U",
        "S B E S A V S I",
        "B_cell T_cell B_cell T_cell",
        "type_a type_b type_b type_b",
        "S S-PRO V A-PRO PR S",
    ],
)
def test_letters_and_parts_of_speech_are_no_chunks(tags, evaluate):
    assert "f1" not in evaluate([tags.split()] * 3, [tags.split()] * 3)[0]


@pytest.mark.parametrize("spell", [str, str.lower])
@pytest.mark.parametrize("stray", ["0", "PER", "BPER"])
def test_a_stray_training_tag_keeps_the_scheme(spell, stray, write, caplog):
    gold = respelled(tagging(3)[0], spell)
    gold[0][1] = stray
    model = learn(write("train", columns(gold)))
    assert model.problem.scheme == "IOB2"
    assert "train:2:" in caplog.text
    starts = {tags[0] for tags, _ in model.n_best([["w"]], 10)[0]}
    assert spell("B-PER") in starts
    assert spell("I-PER") not in starts


def test_predictions_in_another_column_or_tag_set_are_refused(evaluate):
    gold, found = tagging(4)
    other = respelled(gold, lambda tag: f"N{len(tag)}")
    for taggings, cause in [
        ((found, other), "the labels are in column 1"),
        ((found, gold), "the last column has the true labels"),
        ((gold, other), "are not of the gold file's kind"),
        ((respelled(found, str.lower),), "are not of the gold file's kind"),
        ((respelled(found, lambda tag: tag[2:] or tag),), "are not of the gold file's kind"),
        ((respelled(found, lambda tag: "_"),), "are not of the gold file's kind"),
    ]:
        said = evaluate(gold, *taggings, status=1)[1]
        assert "found:1: " in said
        assert cause in said
    assert "gold:1: every label" in evaluate(respelled(gold, lambda _: "?"), found, status=1)[1]


@pytest.mark.parametrize("dummy", ["O", "?"])
def test_perfect_predictions_after_dummy_labels_are_scored(dummy, evaluate):
    gold = tagging(5)[0]
    assert evaluate(gold, respelled(gold, lambda _: dummy), gold)[0]["f1"] == 1
