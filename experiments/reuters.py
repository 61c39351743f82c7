"""A classification SVM with a free bias for each label. It writes the predicted sets."""

import click
import numpy as np

from experiments.step import start
from svmstruct_py import Source, learn
from svmstruct_py.core.labels import Labels
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.base.arrays import Mask
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.datasets.label_lines import format_label_sets
from svmstruct_py.data_formats.datasets.label_lists import read_label_lists
from svmstruct_py.data_formats.io.output import write_file
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.problems.multilabel.sets import as_lists, as_mask, labels_of
from svmstruct_py.problems.vector.examples import LabelledVectors


def read_sets(path: str) -> tuple[Vectors, Coded]:
    lines = svmlight.read_all(source := Source(path))
    return lines.vectors, read_label_lists(source, lines.labels, lines.numbers)


def write_sets(path: str, found: Mask, labels: Labels) -> None:
    write_file(path, [format_label_sets(as_lists(found, labels), np.zeros((len(found), 0)))])


@click.command()
@click.option("--price", type=float, required=True, help="svm_learn's C.")
@click.option("--cost-factor", default=1.0)
@click.argument("train")
@click.argument("test")
@click.argument("output")
def main(price: float, cost_factor: float, train: str, test: str, output: str) -> None:
    (vectors, sets), (inputs, _) = read_sets(train), read_sets(test)
    labels, n = labels_of(sets), len(sets)
    truth = as_mask(sets, labels)

    def predict(label: int) -> Mask:
        signs = Coded(truth[:, label].astype(np.int32), [0, 1]).compacted()
        examples, c = LabelledVectors(vectors, signs, np.ones(n)), price * n / 100
        model = learn(examples, "binary", c=c, bias="free", cost_factor=cost_factor, threads=1)
        return np.array(model.predict(inputs, threads=1), np.bool_)  # type: ignore[arg-type]

    with Pool() as pool:
        found = list(pool.map(predict, range(len(labels)), len(labels)))
    write_sets(output, np.column_stack(found), labels)


if __name__ == "__main__":
    start(main)
