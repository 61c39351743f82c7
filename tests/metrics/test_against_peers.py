"""`evaluate` against seqeval and scikit-learn."""

import numpy as np
import pytest
from seqeval import metrics, scheme
from sklearn.metrics import accuracy_score, f1_score

from support.scores import measures_in

SCHEMES = {"IOB2": "BI", "IOE2": "IE", "IOBES": "BIES", "BILOU": "BILU", "IOB1": "BI"}
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")


def well_formed(rng, name):
    tags, previous = [], None
    for kind in rng.choice(["O", "PER", "LOC", "A-B"], rng.integers(1, 6)):
        size = rng.integers(1, 4)
        first, last, alone = {
            "IOB2": "BIB",
            "IOB1": "BIB" if kind == previous else "III",
            "IOE2": "IEE",
            "IOBES": "BES",
            "BILOU": "BLU",
        }[name]
        prefixes = alone if size == 1 else first + "I" * (size - 2) + last
        tags += ["O"] if kind == "O" else [f"{prefix}-{kind}" for prefix in prefixes]
        previous = kind
    return tags


def random_pair(seed, name):
    rng = np.random.default_rng(seed)
    gold = [well_formed(rng, name) for _ in range(150)]
    tags = ["O", *(f"{p}-{kind}" for p in SCHEMES[name] for kind in ("PER", "LOC", "A-B", "NEW"))]
    return gold, [[str(rng.choice(tags)) if rng.random() < 0.2 else t for t in s] for s in gold]


def evaluate(cli, write, gold, predicted, *options):
    for name, sentences in (("gold", gold), ("predicted", predicted)):
        write(name, "\n".join("".join(f"word {tag}\n" for tag in tags) for tags in sentences))
    return cli("evaluate", *options, "gold", "predicted")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("name", "strict"),
    [(name, False) for name in SCHEMES if name != "BILOU"]
    + [(name, True) for name in SCHEMES if name != "IOB1"],
)
def test_chunk_scores_equal_seqeval(name, strict, seed, cli, write):
    gold, predicted = random_pair(seed, name)
    found = evaluate(cli, write, gold, predicted, "--json", *["--strict"] * strict)
    mode = {"mode": "strict", "scheme": getattr(scheme, name)} if strict else {}
    assert measures_in(found.stdout) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(gold, predicted),
            "sequence_accuracy": np.mean([a == b for a, b in zip(gold, predicted, strict=True)]),
            "precision": metrics.precision_score(gold, predicted, **mode),
            "recall": metrics.recall_score(gold, predicted, **mode),
            "f1": metrics.f1_score(gold, predicted, **mode),
        }
    )


def test_the_table_of_chunks_equals_seqeval(cli, write):
    gold, predicted = random_pair(0, "IOB2")
    lines = [line.split() for line in evaluate(cli, write, gold, predicted).stdout.splitlines()]
    report = metrics.classification_report(gold, predicted, output_dict=True, zero_division=0)
    for kind in ("PER", "LOC", "A-B", "NEW"):
        scores = [f"{100 * report[kind][key]:.2f}" for key in ("precision", "recall", "f1-score")]
        assert [kind, *scores, str(report[kind]["support"])] in [line[:5] for line in lines]


def test_strict_iob1_drops_a_b_that_follows_nothing(cli, write):
    gold = [["I-X", "B-X", "O", "I-Y"]]
    found = evaluate(cli, write, gold, [["I-X", "B-X", "O", "B-Y"]], "--json", "--strict")
    assert measures_in(found.stdout)["recall"] == pytest.approx(2 / 3)
    assert measures_in(found.stdout)["precision"] == 1


def test_plain_tags_have_no_chunk_scores(cli, write):
    found = evaluate(cli, write, [["NOUN", "B", "I"]], [["NOUN", "I", "I"]], "--json")
    assert measures_in(found.stdout) == {"accuracy": 2 / 3, "sequence_accuracy": 0}


def test_predicting_only_o_gets_a_warning(cli, write):
    found = evaluate(cli, write, [["O"] * 9 + ["B-X"]], [["O"] * 10])
    assert "chunk F1 is near zero" in found.stderr


@pytest.mark.parametrize("seed", range(5))
def test_class_scores_equal_scikit_learn(seed, cli, write):
    rng = np.random.default_rng(seed)
    gold, predicted = rng.integers(0, 6, 40), rng.integers(1, 8, 40)
    write("gold", "".join(f"+{label} 1:1\n" for label in gold))
    write("predicted", "".join(f"{label}.0 0.5 -1e-3\n" for label in predicted))
    assert measures_in(cli("evaluate", "--json", "gold", "predicted").stdout) == pytest.approx(
        {
            "accuracy": accuracy_score(gold, predicted),
            "macro_f1": f1_score(gold, predicted, average="macro"),
        }
    )
