"""Tables through the commands, the API and the estimators."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score, mean_absolute_error, roc_auc_score

from support.scores import measures_in
from svmstruct_py import Source, learn, load, named_weights, registry
from svmstruct_py.core.pool import Pool
from svmstruct_py.data_formats.io.shards import Joined, Piece
from svmstruct_py.estimators import MulticlassClassifier
from svmstruct_py.problems.vector.tables.files import read_test
from svmstruct_py.problems.vector.tables.schema import Schema

EXAMPLE = Path(__file__).parents[3] / "examples" / "allotments"
TRAIN, TEST = EXAMPLE / "train.csv", EXAMPLE / "test.csv"
CROP = "best crop"


def predictions(cli, test, *flags):
    cli("classify", *flags, test, "model", "found")
    return pd.read_csv("found")


def scores(cli, gold, *flags):
    return measures_in(cli("evaluate", "--json", *flags, gold, "found").stdout)


def test_a_table_learns_as_its_vectors_do(cli, write):
    frame = pd.read_csv(TRAIN)
    soils, watered = (pd.get_dummies(frame[name]) for name in ("soil", "watered"))
    ph = frame["ph"].fillna(frame["ph"].median())
    x = np.column_stack([soils, frame["sun hours"], ph, frame["ph"].isna(), watered]).astype(float)
    rows = [{id_: value for id_, value in enumerate(row, 1) if value} for row in x]
    twin = learn(zip(rows, frame[CROP], strict=True), "multiclass")
    said = cli("learn", TRAIN, "model").stderr
    assert 'Labels: "best crop"' in said
    assert 'Left out, as ids or free text: "plot"' in said
    assert load("model").w == pytest.approx(twin.w)
    assert {"sun hours", "soil=sand, stony"} < {x[1] for x in named_weights(load("model"))}


def test_test_columns_are_matched_by_name_and_answers_are_not_used(cli):
    cli("learn", TRAIN, "model")
    found, test = predictions(cli, TEST), pd.read_csv(TEST)
    assert list(found)[:4] == ["row", "plot", "predicted best crop", "score kale"]
    assert scores(cli, TEST)["accuracy"] == accuracy_score(test[CROP], found.iloc[:, 2]) > 0.8
    others = [test.iloc[:, ::-1], test.drop(columns=CROP), test.assign(**{CROP: "?", "more": 1})]
    for other in [*others, test.rename(columns={"sun hours": "Sun.Hours"})]:
        other.to_csv("other", index=False)
        assert predictions(cli, "other").equals(found)
    test.drop(columns="ph").to_csv("other")
    assert 'lacks 1 column: "ph"' in cli("classify", "other", "model", status=1).stderr


@pytest.mark.parametrize("names", [("=1+1", "-x"), ("True", "False"), ("1-2", 'a;"b"')])
def test_text_stays_text_and_comes_back_from_a_spreadsheet(names, cli, write):
    x = np.random.default_rng(0).normal(size=30)
    y = np.where(x + np.cos(np.arange(30)) > 0, *names)
    pd.DataFrame({"id": [f"@{k}" for k in range(30)], "y": y, "size": x}).to_csv("a", index=False)
    cli("learn", "a", "model")
    found, expected = predictions(cli, "a"), scores(cli, "a")
    assert expected["roc_area"] == pytest.approx(roc_auc_score(y == max(names), found.iloc[:, 3]))
    header, *rows = csv.reader(io.StringIO(Path("found").read_text()))
    assert not any(cell.startswith(("=", "-", "@", "1-2")) for row in rows for cell in row[1:3])
    saved = io.StringIO()
    rows = [[*row[:2], row[2].lstrip("'").upper(), row[3].replace(".", ",")] for row in rows]
    csv.writer(saved, delimiter=";").writerows([header, *sorted(rows, key=lambda row: row[3])])
    write("found", "\ufeff" + saved.getvalue())
    assert scores(cli, "a") == scores(cli, "a", "--model", "model") == expected
    cli("classify", "a", "model", "found")


@pytest.mark.parametrize("text", [TEST.read_text(), "a\t1\t2.5\nb\t2\t0.5\n", "row,a\n1,2\n2,3\n"])
def test_a_table_is_not_overwritten(text, cli, write):
    cli("learn", "--max-iterations", 1, TRAIN, "model")
    assert "would be lost" in cli("classify", TEST, "model", write("own", text), status=1).stderr
    assert Path("own").read_text() == text


def test_regression_and_label_sets(cli):
    cli("learn", "--label-column", "sun hours", "--kernel", "rbf", TRAIN, "model")
    found, test = predictions(cli, TEST)["predicted sun hours"], pd.read_csv(TEST)
    error = mean_absolute_error(test["sun hours"], found)
    assert scores(cli, TEST)["mean_absolute_error"] == pytest.approx(error)
    marks = pd.get_dummies(test[CROP])
    pd.concat([test.drop(columns=CROP), marks], axis=1).to_csv("sets", index=False)
    cli("learn", "--label-column", "kale,potatoes,tomatoes", "sets", "model")
    found = predictions(cli, "sets").filter(like="predicted")
    assert scores(cli, "sets")["micro_f1"] == pytest.approx(f1_score(marks, found, average="micro"))


def test_a_ranking_is_that_of_its_lines(cli, write):
    rows = [(k % 5, k % 3, k * k % 7 + 1, k % 4 + 1) for k in range(30)]
    write("lines", "".join("{1} qid:{0} 1:{2} 2:{3}\n".format(*row) for row in rows))
    write("table", "shop,grade,a,b\n" + "".join("s{},{},{},{}\n".format(*row) for row in rows))
    found = []
    for name, *flags in (["lines"], ["table", "--query-column", "shop", "--label-column", "1"]):
        cli("learn", "--problem", "rank", *flags, name, "model")
        cli("classify", name, "model", f"{name}.found")
        found.append(cli("evaluate", "--model", "model", name, f"{name}.found").stdout)
    assert found[0] == found[1]


def test_c_is_chosen_on_a_table_with_the_categories_of_training(cli):
    pd.read_csv(TEST).query("soil != 'clay'").iloc[:, ::-1].to_csv("held", index=False)
    model = learn(TRAIN, validation="held", c_values=[1000])
    model.save("model")
    predictions(cli, "held")
    assert model.training["tuning"]["scores"] == [[scores(cli, "held")["accuracy"]]]


def test_shards_share_out_the_rows_and_merge_their_categories(write):
    write("a", 'note,size,class\n"one\ntwo",1.5,x\n"one\ntwo",2.5,y\nthree,,x\nfour,1,y\n')
    piece, whole = Piece.whole("a"), registry.find_problem("binary")()
    rows, shards = whole.read(Source("a"), Pool(1)), []
    for own in (piece._replace(end=4), piece._replace(skipped=4)):
        sources = Joined("a", [own], None), Joined("a", [piece._replace(end=4)], None)
        shards.append(type(whole)().read_shard(*sources, Pool(1)))
    merged = Schema.merge([shard.schema for shard in shards])
    assert merged.features == rows.schema.features
    found = [x for each in shards for x in merged.renumbered(each.vectors, each.schema).tolist()]
    assert list(map(list, found)) == [list(x) for x, _ in rows]


def test_data_frames_take_the_same_path():
    train, test, from_file = pd.read_csv(TRAIN), pd.read_csv(TEST), learn(TRAIN)
    assert np.array_equal(learn(train).w, from_file.w)
    expected = from_file.predict(test)
    assert from_file.predict(test.to_dict("records")) == expected
    estimator = MulticlassClassifier().fit(train.drop(columns=CROP), train[CROP])
    assert list(estimator.predict(test.iloc[:, ::-1])) == expected
    weights = {row[1:3]: row[3] for row in named_weights(estimator.model_)}
    assert estimator.coef_[0, estimator.coef_names_.index("ph")] == weights["ph", "kale"]
    flags = learn(train.assign(sunny=train["sun hours"] > 6), label_column="sunny")
    assert {type(label) for label in flags.predict(test)} == {bool}


@pytest.mark.parametrize(
    ("delimiter", "trained", "test", "expected"),
    [
        (";", "1.00{},5", "x;z\n2.125;a\n", 2125),
        (";", "{},5", "x;z\n2.125;a\n", 2.125),
        (";", "{},5", "x;z\n2.125;a\n1.5;a\n", 2.125),
        (";", "{},5", 'x,z\n"2,125",a\n', 2.125),
        (";", "{},5", "x,z\n2.125,a\n", 2.125),
        ("\t", "{},5", "x\tz\n2,125\ta\n", 2.125),
        ("\t", "{}.5", "x\tz\n2,125\ta\n", 2125),
        (",", "{}.5", "x;z\n2,125;a\n", 2.125),
    ],
)
def test_a_doubtful_number_follows_the_training_table(
    delimiter, trained, test, expected, cli, write
):
    rows = [("x", "z", "label"), *((trained.format(k), "a", "pq"[k > 4]) for k in range(10))]
    cli("learn", write("train", "".join(delimiter.join(row) + "\n" for row in rows)), "model")
    [batch] = read_test(Source(write("test", test)), load("model").problem.schema)
    assert batch.vectors.tolist()[0][1] == expected


def test_labels_that_a_spreadsheet_respelled_are_not_called_unseen(cli, write):
    cli("learn", write("train", "x,label\n" + "a,True\nb,False\n" * 5), "model")
    told = cli("classify", write("test", "x,label\na,TRUE\nb,maybe\n"), "model").stderr
    assert 'count as wrong: "maybe".' in told


def test_truth_values_may_come_back_as_digits(cli, write):
    cli("learn", write("train", "wet,label\n" + "True,p\nFalse,q\n" * 5), "model")
    found = cli("classify", write("test", "wet,label\n0,?\n1,?\n"), "model").stdout
    assert [line.split(",")[1] for line in found.splitlines()[1:]] == ["q", "p"]
