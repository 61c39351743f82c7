"""Try an installed wheel: learn, classify and evaluate each problem's example."""

import json
import subprocess
import tempfile
from importlib import import_module
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
# The training file, the options, a measure, and the least that it should be.
RUNS = [
    ("recipes/train.conll", "--problem sequence", "accuracy", 0.9),
    ("recipes/train.conll", "--problem sequence --method crf", "accuracy", 0.9),
    ("pumps/train.dat", "--problem binary --loss f1", "roc_area", 0.8),
    ("shapes/train.dat", "--problem multiclass --kernel rbf", "accuracy", 0.7),
    ("weather/train.dat", "--problem multilabel", "micro_f1", 0.7),
    ("search/train.dat", "--problem rank", "ndcg_at_10", 0.8),
    ("sentences/train.mrg", "--problem parse", "f1", 0.8),
    ("contacts/train.pairs", "--problem cluster", "pairwise_f1", 0.7),
    ("peptides/train.fasta", "--problem align", "q", 0.7),
]


def svmstruct(*arguments):
    return subprocess.run(["svmstruct", *arguments], check=True, stdout=subprocess.PIPE).stdout


def main():
    for package in ("distributed", "estimators", "plots"):
        assert (Path(import_module("svmstruct_py").__file__).parent / package).is_dir(), package
    with tempfile.TemporaryDirectory() as folder:
        model, predictions = Path(folder, "model"), Path(folder, "predictions")
        for name, options, measure, least in RUNS:
            train = EXAMPLES / name
            test = train.with_stem("test")
            svmstruct("learn", "--quiet", *options.split(), train, model)
            predictions.write_bytes(svmstruct("classify", test, model))
            scores = json.loads(
                svmstruct("evaluate", "--json", "--model", model, test, predictions)
            )
            print(f"{options}: {measure} {scores[measure]:.3f}")
            assert scores[measure] >= least


if __name__ == "__main__":
    main()
