"""Accuracy with no options, known optima, and the originals' golden cases."""

import json

import pytest

from svmstruct_py import learn

EWT = "ud-english-ewt/en_ewt-ud-"
HMM_CASES = ["t0-e0", "t1-e0", "t2-e0", "t3-e0", "t1-e1", "t2-e1"]


@pytest.mark.parametrize(
    ("train", "test", "measure", "least"),
    [
        ("conll2000/train.txt", "conll2000/test.txt", "f1", 0.937),
        ("conll2002-es/esp.train", "conll2002-es/esp.testb", "f1", 0.793),
        (f"{EWT}train.conllu", f"{EWT}test.conllu", "accuracy", 0.950),
    ],
)
def test_accuracy_with_no_options(train, test, measure, least, shared, cli):
    train, test = (shared / "data" / f"{name}.gz" for name in (train, test))
    cli("learn", train, "model")
    cli("classify", test, "model", "predictions")
    assert json.loads(cli("evaluate", "--json", test, "predictions").stdout)[measure] >= least


@pytest.mark.parametrize(
    ("train", "c", "low", "high"),
    [
        ("tasks/chunk-features.train.dat.gz", 900, 1116.41, 1117.23),
        ("ocr-letters/train_struct.txt.gz", 1000, 2704.4, 2713.0),
    ],
)
def test_the_certificate_brackets_the_known_optimum(train, c, low, high, shared):
    certificate = learn(shared / "data" / train, "sequence", c=c, epsilon=0.01).certificate
    assert certificate.dual <= high
    assert certificate.primal >= low
    assert certificate.primal - certificate.dual <= c * 0.01


@pytest.mark.parametrize(
    ("case_id", "options"),
    [
        *(
            (f"hmm-{c}", {"transition_order": int(c[1]), "emission_order": int(c[4])})
            for c in HMM_CASES
        ),
        ("hmm-t2-e1", {"transition_order": 2, "emission_order": 1, "solver": "1-slack"}),
        ("multiclass-w0", {}),
        ("multiclass-w3", {"solver": "1-slack"}),
        ("multiclass-o1", {"rescaling": "slack"}),
        ("multiclass-p2", {"squared_slacks": True}),
        ("multiclass-l1", {"cost_matrix": "squares"}),
    ],
)
def test_the_same_c_gives_the_originals_optimum(case_id, options, shared, write):
    golden = shared / "compat" / "golden"
    case = next(c for c in json.loads((golden / "cases.json").read_text()) if c["id"] == case_id)
    flags = dict(zip(case["learn_args"][::2], case["learn_args"][1::2], strict=True))
    write("squares", "\n".join(" ".join(str((a - b) ** 2) for a in range(4)) for b in range(4)))
    problem = "sequence" if case_id.startswith("hmm") else "multiclass"
    c, epsilon = float(flags["-c"]), float(flags["-e"])
    found = learn(golden / case["train"], problem, c=c, epsilon=epsilon, **options).certificate
    assert case["lower_bound"] * (1 - 1e-5) <= found.primal <= case["objective"] * (1 + 1e-3)
    assert found.dual <= case["objective"] * (1 + 1e-6)
