"""What we write we read back, for seeded random content."""

from pathlib import Path

import numpy as np
import pytest

from support.tasks import TASKS
from support.trees import random_tree
from svmstruct_py import InputError, Source, load
from svmstruct_py.data_formats.datasets import conll, label_lines
from svmstruct_py.data_formats.datasets.columns import Columns
from svmstruct_py.data_formats.datasets.conllu import STYLE, Filled
from svmstruct_py.data_formats.datasets.label_lists import read_label_lists
from svmstruct_py.data_formats.datasets.tokens import Predicted, head
from svmstruct_py.data_formats.datasets.trees import format_tree, read_batches
from svmstruct_py.data_formats.io import streams
from svmstruct_py.data_formats.models.model_file import read_model, write_model
from svmstruct_py.data_formats.models.text_model import (
    LIGHT_602,
    TextModel,
    read_if_text_model,
    write_text_model,
)
from svmstruct_py.data_formats.records import Coded, Vectors, offsets_of
from svmstruct_py.problems.text_models.exporting import LINEAR

LETTERS = list("aZ9é#%/\\\"'<&:=|_.+ж中😀\u00a0\u2009\u2028\x85")


@pytest.fixture(params=range(10))
def rng(request, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 37 + 100 * request.param)
    return np.random.default_rng(request.param)


def words(rng, count):
    return ["".join(rng.choice(LETTERS, rng.integers(1, 5))) for _ in range(count)]


@pytest.mark.parametrize("conllu", [False, True])
@pytest.mark.parametrize("with_shares", [False, True])
def test_columns(conllu, with_shares, rng, write):
    lengths = rng.integers(1, 6, 12)
    tokens, labels = words(rng, lengths.sum()), Coded.of(rng.choice(words(rng, 4), lengths.sum()))
    form, unread = "1\t{}" + "\t_" * 8 + "\n" if conllu else "{}\n", iter(tokens)
    text = "\n".join("".join(form.format(next(unread)) for _ in range(n)) for n in lengths)
    dialect = Filled(10, STYLE, label=3) if conllu else Columns(1)
    given = dialect.read_all(Source(write("given", text)), [0])
    shares = rng.dirichlet(np.ones(len(labels.names)), len(labels)) if with_shares else None
    write("written", dialect.write(given, Predicted(labels, shares)))
    if conllu:
        found = dialect.read_all(Source("written"), [1, 3])
    else:
        fields = [x.decode() for x in head(Source("written")).partition(b"\n")[0].split()]
        found = Columns(len(fields)).read_all(
            Source("written"), [0, conll.predicted_column(fields)]
        )
    assert found.fields.tolist() == list(zip(tokens, labels.tolist(), strict=True))
    assert found.starts.tolist() == offsets_of(lengths).tolist()


def test_trees(rng, write):
    trees = [random_tree(rng, n)._replace(words=words(rng, n)) for n in rng.integers(2, 12, 20)]
    source = Source(write("trees", "".join(f"{format_tree(tree)}\n" for tree in trees)))
    assert [tree[:3] for batch in read_batches(source) for tree in batch] == [t[:3] for t in trees]


def test_labels_sets_and_scores(rng, write):
    names = [f"w{word}" for word in words(rng, 5)]
    scores, lines = rng.normal(size=(20, 2)) * 10.0 ** rng.integers(-30, 30, (20, 2)), np.arange(20)
    labels = Coded.of(rng.choice(names, 20).tolist())
    source = Source(write("labels", label_lines.format_labels(labels, scores)))
    found = label_lines.read_predictions(source, source, lines)
    assert found.labels.tolist() == labels.tolist()
    assert found.column(2) == pytest.approx(scores[:, 1], rel=1e-7, abs=0)

    sets = [tuple(map(str, np.flatnonzero(rng.random(4) < 0.4))) for _ in range(20)]
    source = Source(write("sets", label_lines.format_label_sets(sets, scores)))
    found = label_lines.read_predictions(source, source, lines)
    assert list(map(tuple, read_label_lists(source, found.labels, lines).tolist())) == sets

    source = Source(write("scores", label_lines.format_scores(scores[:, 0])))
    assert label_lines.read_scores(source, source, lines) == pytest.approx(scores[:, 0], 1e-7, 0)


def test_text_models(rng, write):
    lengths = rng.integers(1, 5, 6)
    ids = np.concatenate([np.sort(rng.choice(10**6, n, replace=False)) + 1 for n in lengths])
    values = (rng.normal(size=len(ids)) * 10.0 ** rng.integers(-20, 20, len(ids))).astype("f4")
    header = {**LINEAR, "highest": 10**6, "documents": 6, "threshold": rng.normal()}
    vectors = Vectors(offsets_of(lengths), ids, values.astype(float))
    write_text_model("model", model := TextModel(LIGHT_602, header, rng.normal(size=6), vectors))
    found = read_if_text_model("model")[0]
    assert found.coefficients.tolist() == model.coefficients.tolist()
    assert found.vectors.ids.tolist() == ids.tolist()
    assert found.vectors.values.tolist() == pytest.approx(values, rel=1e-7, abs=0)
    assert found.header["threshold"] == pytest.approx(header["threshold"])


def test_the_model_container(rng, write):
    kinds = rng.choice(["?", "u1", "i4", "i8", "f4", "f8"], 4)
    shapes = [rng.integers(0, 4, rng.integers(3)) for _ in kinds]
    arrays = {
        f"{k}{word}": np.asarray(100 * rng.random(shapes[k])).astype(kinds[k])
        for k, word in enumerate(words(rng, 4))
    }
    write_model("model", document := {"words": words(rng, 9), "x": rng.normal()}, arrays)
    found = read_model("model")
    assert found[0] == document
    np.testing.assert_equal(dict(found[1]), arrays)


@pytest.mark.parametrize("name", TASKS)
def test_each_problems_model_is_saved_again_unchanged_and_refused_if_changed(name, cli, write):
    task, rng = TASKS[name], np.random.default_rng(0)
    cli("learn", "--problem", task.problem, "--max-iterations", 1, write("train", task.train), "m")
    load("m").save("again")
    data = Path("m").read_bytes()
    assert Path("again").read_bytes() == data
    for at in [*range(40), *rng.integers(len(data), size=60)]:
        changed = data[:at] + bytes([data[at] ^ rng.integers(1, 256)]) + data[at + 1 :]
        for content in (data[:at], changed):
            with pytest.raises(InputError, match=r"^bad:"):
                load(write("bad", content))
