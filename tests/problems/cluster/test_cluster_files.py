"""Clustering from the commands and from Python."""

import gzip
import json
import re
from pathlib import Path

import pytest

from support import EXAMPLES, partitions
from svmstruct_py import InputError, Source, learn, load
from svmstruct_py.core import limits
from svmstruct_py.data_formats.datasets.sniff import sniff
from svmstruct_py.problems.cluster import inference
from svmstruct_py.problems.cluster.files import read_inputs, read_training

STORIES, CONTACTS = (
    [EXAMPLES / folder / f"{part}.{suffix}" for part in ("train", "test")]
    for folder, suffix in (("stories", "conll"), ("contacts", "pairs"))
)
ALONE = "#begin document\nShe (4)\nleft -\n#end document\n"
NOBODY = "#begin document\nGo -\n#end document\n#begin document\n#end document\n"
KINDS = {"lp": "relaxed", "greedy": "estimate", "tree": "local"}


def measures(cli, test):
    cli("classify", test, "model", "predictions")
    return json.loads(cli("evaluate", "--json", test, "predictions").stdout)


def chain(n_items):
    """Items in a row, of which each two neighbours in turn belong together."""
    return "".join(f"{1 - k % 2} i{k} i{k + 1} 2:{1 - k % 2}\n" for k in range(n_items - 1))


@pytest.mark.parametrize("files", [STORIES, CONTACTS])
@pytest.mark.parametrize("search", KINDS)
def test_each_search_learns_the_examples(files, search, cli):
    cli("learn", "--search", search, "--report", "report", files[0], "model")
    report = json.loads(Path("report").read_text())
    assert (report["certificate"], report["converged"]) == (KINDS[search], True)
    assert measures(cli, files[1])["conll_f1"] > 0.7


@pytest.mark.parametrize("search", KINDS)
def test_threads_do_not_change_the_model(search):
    examples = list(read_training(Source(CONTACTS[0]))) * (1 if search == "lp" else 4)
    options = {"search": search, "max_iterations": 4}
    one, three = (learn(examples, "cluster", threads=n, **options) for n in (1, 3))
    assert one.w.tolist() == three.w.tolist()


def test_the_default_search_suits_the_input(cli, write):
    for train, options, search in (
        (STORIES[0], [], "tree"),
        (STORIES[0], ["--loss", "pairwise"], "lp"),
        (CONTACTS[0], [], "lp"),
        (CONTACTS[0], ["--loss", "muc"], "greedy"),
        (write("long", chain(inference.LP_DEFAULT + 1)), [], "greedy"),
    ):
        told = cli("learn", "--max-iterations", 1, *options, train, "model").stderr
        assert f"--search {search}\n" in told


@pytest.mark.parametrize(
    ("files", "pattern", "blanks"),
    [(STORIES, r"(?<=\()\d+|\d+(?=\))", ["0", ""]), (CONTACTS, r"(?m)^[01] ", ["1 ", "? ", ""])],
)
def test_classify_ignores_the_answers(files, pattern, blanks, cli, write):
    cli("learn", "--max-iterations", 2, files[0], "model")
    expected, text = cli("classify", files[1], "model").stdout, files[1].read_text()
    for blank in blanks:
        assert (blanked := re.sub(pattern, blank, text)) != text
        assert cli("classify", write("blanked", blanked), "model").stdout == expected


def test_documents_are_read_one_at_a_time(write):
    inputs = read_inputs(Source(write("test", ALONE + "#begin document\n")), "coreference")
    assert next(inputs).x.items == [(0, 1)]
    with pytest.raises(InputError, match="no #end"):
        next(inputs)


@pytest.mark.parametrize("search", KINDS)
def test_one_mention_or_none(search, cli, write):
    few = write("few", NOBODY + ALONE + NOBODY)
    assert "few: no example has a pair" in cli("learn", few, "model", status=1).stderr
    train = write("train", NOBODY + STORIES[0].read_text() + ALONE + NOBODY)
    cli("learn", "--search", search, "--max-iterations", 2, train, "model")
    assert measures(cli, few)["b_cubed"] == 1
    assert Path("predictions").read_text() == Path(few).read_text().replace("(4)", "(0)")


def test_an_oversized_lp_is_refused_or_avoided(cli, write):
    large = write("large", "# a chain\n" + chain(inference.LP_PREDICTION + 2))
    refusal = cli("learn", "--search", "lp", large, "model", status=1).stderr
    assert re.search(r"large:2: --search lp takes at most .*\nGive --search greedy", refusal)
    cli("learn", write("small", chain(10)), "model")
    assert "get greedy" in cli("classify", large, "model").stderr
    assert measures(cli, large)["conll_f1"] == 1
    assert "--search greedy" in cli("classify", "--search", "lp", large, "model", status=1).stderr


def test_too_many_mentions_for_the_memory(cli, monkeypatch):
    cli("learn", STORIES[0], "model")
    monkeypatch.setattr(limits, "available_memory", lambda: 100)
    monkeypatch.setattr(limits, "SMALL_BYTES", 0)
    assert "of memory" in cli("learn", STORIES[0], "other", status=1).stderr
    assert "of memory" in cli("classify", STORIES[1], "model", status=1).stderr


def test_a_folder_of_documents(cli, write):
    Path("folder").mkdir()
    write("folder/README", "Stories.\n")
    write("folder/a.conll", STORIES[0].read_text())
    assert "README does not start" in cli("learn", "folder", "model").stderr
    assert measures(cli, "folder") == measures(cli, STORIES[0])


def test_pair_predictions_have_a_line_for_each_item(cli, write):
    cli("learn", write("train", chain(10)), "model")
    test = write("test", "é b qid:7 2:1\nc e\u0301 qid:7 9:1\nd d qid:7\nc b qid:-2 2:1\n")
    lines = ["0 é qid:7", "0 b qid:7", "1 c qid:7", "2 d qid:7", "0 c qid:-2", "0 b qid:-2"]
    assert cli("classify", test, "model").stdout.splitlines() == lines


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 a b 1:1\n0 a c 1:2\n", "pairs"),
        ("+1 4 5 qid:1 1:1\n-1 4 6 qid:1\n", "pairs"),
        ("1, 2, 3 1:1\n3, 4, 5 2:1\n", "multilabel"),
        ("1 a b\n0 a c\n", "conll"),
    ],
)
def test_pair_features_are_told_apart(text, expected, write):
    assert sniff(Source(write("file", text))) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 a b 1:1\n1 b c 1:1\n0 c a 1:1\n", 'train:3: "a" and "c" are labelled apart'),
        ("1 a b 1:1\n0 a c 1:1\n1 b a 1:1\n", "train:3: line 1 has this pair"),
        ("1 a b 1:1\n2 a c 1:1\n", 'train:2: the label "2"'),
        ("1 a b 1:1\na c 1:1\n", 'train:2: "a c" is not a label and two items'),
        ("1 a b 1:1\n1 a c 1:0,5\n", "train:2: feature 1 has the value"),
        ("1 a b qid:1 1:1\n1 a b 1:1\n", "train:2: the line has no qid"),
        ("1 a b qid:1 1:1\n1 a b qid:2\n1 a c qid:1\n", "train:3: qid 1 comes again"),
        ("1 a b cost:2 1:1\n0 a c 1:1\n", "train:2: all lines of a set"),
        ("She (1)\nleft -\n", "train:1: the line is outside any document"),
        ("# nothing\n", "train: the file has no examples"),
    ],
)
def test_a_broken_training_file(text, message, cli, write):
    result = cli("learn", "--problem", "cluster", write("train", text), "model", status=1)
    assert message in result.stderr


@pytest.mark.parametrize(
    ("gold", "predictions", "message"),
    [
        (ALONE * 2, ALONE, "gold:5: no prediction"),
        (ALONE, ALONE * 2, "found:5: one document too many"),
        (ALONE, ALONE.replace("left", "went"), 'found:3: the word is "went"'),
        (ALONE, ALONE.replace("left -\n", ""), "found:1: the document has 1 word,"),
        (chain(3), "0 i0\n0 i1\n", 'gold:2: found has no cluster for "i2"'),
        (chain(2), "0 i0\n0 i1\n1 i2\n", 'found:3: gold has no item "i2"'),
        (chain(2), "0 i0\n1 i0\n", "found:2: the item"),
        (chain(2), chain(2), "found:1: a prediction must be"),
    ],
)
def test_files_that_do_not_line_up(gold, predictions, message, cli, write):
    files = write("gold", gold), write("found", predictions)
    assert message in cli("evaluate", *files, status=1).stderr


def test_options_and_files_that_do_not_go_together(cli):
    for options, message in (
        ("--search lp --loss muc", "--loss muc needs --search greedy"),
        ("--search tree --loss pairwise", "needs --search lp or greedy"),
        ("--rescaling slack", "needs --rescaling margin"),
    ):
        assert message in cli("learn", *options.split(), STORIES[0], "model", status=2).stderr
    for own, other, search in ((STORIES, CONTACTS, "greedy"), (CONTACTS, STORIES, "tree")):
        cli("learn", "--max-iterations", 1, own[0], "model")
        assert "but the model is for" in cli("classify", other[1], "model", status=1).stderr
        assert (
            "do not suit" in cli("classify", "--search", search, own[1], "model", status=2).stderr
        )


@pytest.mark.parametrize("files", [STORIES, CONTACTS])
def test_memory_files_and_saved_models_agree(files, tmp_path):
    train, test = (list(read_training(Source(path))) for path in files)
    model, inputs = learn(train, "cluster"), [x for x, _ in test]
    assert model.w.tolist() == learn(files[0]).w.tolist()
    model.save(tmp_path / "model")
    found = model.predict(inputs)
    assert load(tmp_path / "model").predict(inputs) == found
    for (_, truth), clusters in zip(test, found, strict=True):
        items, given = ([item for own in each for item in own] for each in (clusters, truth))
        assert sorted(items) == sorted(given)


def test_the_units_of_pair_features_change_nothing():
    def weights(unit):
        examples = [
            ({pair: {k: unit * v for k, v in row.items()} for pair, row in x.items()}, y)
            for x, y in read_training(Source(CONTACTS[0]))
        ]
        return (unit * learn(examples, "cluster", search="greedy", c=50 / unit**2).w).tolist()

    assert weights(1) == weights(2**10) == weights(2**-10)


def test_items_in_memory_are_any_values_and_may_be_left_alone():
    x = {(a, b): [float(a // 2 == b // 2)] for a, b in partitions.pairs_of(5)}
    model = learn([(x, [{0, 1}, {2, 3}])], "cluster")
    found = model.predict([{("x", None): [1], (None, 2.5): [0]}, {}])
    assert found == [[["x", None], [2.5]], []]
    with pytest.raises(InputError, match="the model is for pair features"):
        model.predict([(["It"], [(0, 1)])])


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ((["a", "b"], [(0, 1), (1, 3)]), [], r"\(1, 3\) is not"),
        (("a b", [(0, 1)]), [], "not a list of words"),
        ((["a", "b"], [(0, 1), (1, 2)]), [0, 0], "list of clusters"),
        ((["a", "b"], [(0, 1), (1, 2)]), [[(0, 2)]], "not in its input"),
        ({(1, 2): [1], (2, 1): [1]}, [], "given twice"),
        ({(1, 2): [1]}, [[1, 2], [2]], "in the clusters twice"),
        ({"ab": [1]}, [], "not two items"),
        ({(1, 2): [float("nan")]}, [], "finite"),
        (7, [], "wrong form"),
    ],
)
def test_bad_examples_in_memory(x, y, message):
    with pytest.raises(InputError, match=message):
        learn([(x, y)], "cluster")


def litbank(shared):
    return [shared / "data" / "tasks" / f"coref-litbank.{p}.conll.gz" for p in ("train", "test")]


def test_accuracy_on_a_few_books_of_litbank(shared, cli, write):
    for name, path, count in zip(("train", "test"), litbank(shared), (8, 4), strict=True):
        books = re.findall(rb"(?s)#begin.*?#end document\n", gzip.decompress(path.read_bytes()))
        write(name, b"".join(books[:count]))
    cli("learn", "train", "model")
    assert measures(cli, "test")["conll_f1"] >= 0.72


@pytest.mark.slow
@pytest.mark.parametrize(("options", "least"), [([], 0.735), (["--search", "greedy"], 0.73)])
def test_accuracy_on_litbank(options, least, shared, cli):
    train, test = litbank(shared)
    cli("learn", *options, train, "model")
    assert measures(cli, test)["conll_f1"] >= least
