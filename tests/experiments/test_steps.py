"""The experiments' own steps, against scikit-learn, cases worked by hand and the fixed files."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from experiments import choosing, convert, coreference, modapte, page
from support import EXAMPLES
from support.made_up_data import TOPICS, stories, write_data
from svmstruct_py import InputError, Source
from svmstruct_py.problems.cluster.texts import read_documents


def call(module, *words):
    module.main(list(map(str, words)), standalone_mode=False)


def test_reuters_as_tf_idf(write):
    write_data(Path())
    call(modapte, "reuters21578/reuters21578.tar.gz", "test", "tf-idf", "found")
    _, topics, texts = zip(*stories(), strict=True)
    counts = CountVectorizer(token_pattern="[a-z]+").fit_transform(texts).toarray()
    expected = normalize(counts[40:] * np.log(40 / (counts[:40] > 0).sum(axis=0)))
    x, y = load_svmlight_file(
        "found", multilabel=True, zero_based=False, n_features=counts.shape[1]
    )
    np.testing.assert_allclose(x.toarray(), expected, atol=1e-4)
    assert [[list(TOPICS)[int(k) - 1] for k in own] for own in y] == list(topics[40:])


def test_bad_public_files(write):
    with pytest.raises(InputError, match="not a whole tar"):
        call(convert, "members", write("a.tar", "text"), "x", "found")
    with pytest.raises(InputError, match="a:3: "):
        call(convert, "arff", write("a", "@data\n0.5,1\n0.5,2\n"), 1, "found")
    assert not Path("found").exists()


def test_choosing_for_all_labels_or_for_each(write):
    write("gold", "x,y,z 1:1\n 1:1\n")
    for run, held_out, final in (("a", "x\ny,z\n", "x,y,z\n-\n"), ("b", "y,z\nx\n", "-\nx,y,z\n")):
        write(f"{run}-held", held_out)
        write(f"{run}.predictions", final)
    words = "macro-f1 --candidate a A --candidate b B --gold gold --ending=-held found"
    call(choosing, *words.split(), "--shared")
    assert Path("found").read_text() == "-\nx,y,z\n"
    assert json.loads(Path("found.report").read_text()) == {"setting": "B"}
    call(choosing, *words.split(), "--each")
    assert Path("found").read_text() == "x\ny,z\n"


def test_the_break_even_point_of_the_best_held_out_run(cli, write):
    cli("learn", "--problem", "multilabel", write("gold", "x,y 1:1\ny 2:1\n 3:1\n"), "model")
    right, wrong = "- 3 3\n- 2 2\n- 1 1\n", "- 3 1\n- 2 2\n- 1 3\n"
    for run, scores in {"a-held-out": wrong, "a": right, "b-held-out": right, "b": wrong}.items():
        write(f"{run}.model", Path("model").read_bytes())
        write(f"{run}.predictions", scores)
    call(
        choosing,
        "break-even",
        "--candidate",
        "a",
        "A",
        "--candidate",
        "b",
        "B",
        "gold",
        "gold",
        "s",
    )
    assert json.loads(Path("s").read_text()) == {"break_even": pytest.approx(2 / 3)}


def test_cutting_documents(write):
    call(coreference, "cut", "--mentions", 4, path := EXAMPLES / "stories/train.conll", "cut")
    both = (read_documents(Source(each), labelled=True) for each in (path, "cut"))
    for whole, cut in zip(*both, strict=True):
        assert (cut.words, cut.sentences) == (whole.words, whole.sentences)
        assert cut.mentions == whole.mentions[:4]
        assert list(map(cut.clusters.index, cut.clusters)) == [
            whole.clusters.index(name) for name in whole.clusters[:4]
        ]


def test_bars_come_from_the_table():
    name = page.escaped("a|b_c")
    table = ["| Task | A | B |", "|---|---|---|", f"| {name} | 50.00, x | – |", "| none | – | |"]
    chart = page.bars("title", table, ["B", "A"])
    assert chart.names == ["a|b_c"]
    np.testing.assert_array_equal(list(chart.series.values()), [[np.nan], [0.5]])


@pytest.mark.slow
@pytest.mark.parametrize("part", ["train", "test"])
def test_the_public_files_give_the_fixed_tasks(part, shared, write):
    data, lists = shared / "data", "litbank-coref/tenfold-splits.tar.gz"
    for name, module, words in (
        (
            "reuters.{}.svm",
            modapte,
            [data / "reuters21578/reuters21578.tar.gz", part, "tf-idf-plus-1"],
        ),
        (
            "multilabel-scene.{}.svm",
            convert,
            ["arff", data / f"multilabel/scene-{part}.arff.gz", 6],
        ),
        (
            "coref-litbank.{}.conll",
            convert,
            ["listed", data / "litbank-coref/litbank-conll.tar.gz", data / lists, f"0/{part}.ids"],
        ),
    ):
        call(module, *words, "found")
        fixed = gzip.decompress((data / f"tasks/{name.format(part)}.gz").read_bytes())
        is_same = Path("found").read_bytes() == fixed
        assert is_same, name
