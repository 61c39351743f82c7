"""Treebanks and tagged text in, trees and scores out."""

import re
import tarfile
from pathlib import Path

import nltk
import pytest

from support import EXAMPLES
from support.scores import measures_in
from svmstruct_py import Source
from svmstruct_py.data_formats.datasets.trees import format_tree, parse_tree
from svmstruct_py.problems.parse.files import read_treebank
from svmstruct_py.problems.parse.rules import Binariser, Rules

TRAIN, TEST = (EXAMPLES / "sentences" / f"{part}.mrg" for part in ("train", "test"))
PARSED = "(TOP (S (NP (PRP she)) (VP (VBD ate) (NP (DT the) (NN soup))) (. .)))\n"

GOLD = """\
(TOP (S (NP (DT the) (NN cook))
  (VP (VBD ate) (NP (NP (NN soup)) (PP (IN with) (NP (NN cream))))) (. .)))
(TOP (S (NP-SBJ (PRP she)) (VP (VBD gave) (PRT (RP up))) (, ,)
  (S (NP-SBJ (-NONE- *)) (VP (VBG sighing))) (. .)))
(TOP (S (`` ``) (NP (NP (NN rice))) (VP (VBZ cooks) (PRN (: --))) ('' '')))
(TOP (NP (DT a) (JJ warm) (NN cake)))
(TOP (S (NP (NN bread) (CC and) (NN butter)) (VP (VBP go) (ADVP (RB well) (RB together)))))
"""
FOUND = """\
(TOP (S (NP (DT the) (NN cook))
  (VP (VP (VBD ate) (NP (NN soup))) (PP (IN with) (NP (NN cream)) (. .)))))
(TOP (S (NP (PRP she)) (VP (VBD gave) (ADVP (RP up)) (, ,)) (S (VP (VBG sighing))) (. .)))
(TOP (S (NP (`` ``) (NN rice)) (VP (VBZ cooks)) (: --) ('' '')))
(TOP (UNPARSED (DT a) (JJ warm) (NN cake)))
(TOP (S (NN bread) (X (CC and) (NP (NN butter) (VBP go)) (RB well)) (ADVP (RB together))))
"""


@pytest.fixture
def model(cli):
    cli("learn", TRAIN, "model")


def test_scores_equal_evalbs(cli, write):
    """Recorded from evalb with COLLINS.prm: 16 of 22 true and 21 predicted brackets, 3 crossing."""
    files = write("gold", GOLD), write("found", FOUND)
    assert measures_in(cli("evaluate", "--json", *files).stdout) == pytest.approx(
        {
            "precision": 0.7619,
            "recall": 0.7273,
            "f1": 0.7442,
            "exact_match": 0.2,
            "crossing_brackets": 3 / 21,
            "no_crossing": 0.6,
            "fallback_trees": 0.2,
        },
        abs=5e-5,
    )
    assert "a sentence: 0.60" in cli("evaluate", *files).stdout
    assert (
        measures_in(cli("evaluate", "--json", "--up-to", 3, *files).stdout)["fallback_trees"] == 1
    )


@pytest.mark.parametrize(
    ("archive", "count"),
    [
        ("ptb-sample/wsj-sample-mrg", 3914),
        pytest.param("craft/craft-treebank", 30830, marks=pytest.mark.slow),
        pytest.param("gum/gum-const", 13263, marks=pytest.mark.slow),
    ],
)
def test_every_shared_tree_survives_binarising(archive, count, shared, tmp_path):
    with tarfile.open(shared / "data" / f"{archive}.tar.gz") as tar:
        members = [each for each in tar if each.isfile()]
        for number, member in enumerate(members):
            (tmp_path / f"{number:04}").write_bytes(tar.extractfile(member).read())
    trees = read_treebank(Source(tmp_path))
    assert len(trees) == count
    for binariser, some in ((Binariser(1, False), trees), (Binariser(2, True), trees[::20])):
        steps = [binariser.steps(tree) for tree in some]
        flat = [step for own in steps for step in own]
        rules, at = Rules(*Rules.used(flat)), 0
        nodes = rules.nodes(flat)
        for tree in some:
            own, at = nodes[at : at + 2 * len(tree.words) - 1], at + 2 * len(tree.words) - 1
            assert (rules.brackets(own), rules.found_tags(own)) == (tree.brackets, tree.tags)
    for tree in trees[::20]:
        assert parse_tree(text := format_tree(tree))[:3] == tree[:3]
        assert nltk.Tree.fromstring(text, leaf_pattern="[^ ()]+").leaves() == tree.words


@pytest.mark.parametrize("root", ["( {} )", "(ROOT {})", "(TOP\n{}\n)", "{}"])
def test_normalising(root):
    text = "(S-1 (NP-SBJ=2 (-NONE- *)) (ADVP|PRT (-LRB- -LRB-)\n(RB\n3\\/4)) (VP (VB a\u00a0b)))"
    clean = "(TOP (S (ADVP (-LRB- -LRB-) (RB 3\\/4)) (VP (VB a\u00a0b))))"
    assert format_tree(parse_tree(root.format(text))) == clean


@pytest.mark.parametrize(
    "text",
    [
        "(X (PRP she) (Y (VBD ate) (DT the)) (NN soup) (. .))",
        "she/PRP ate/VBD the/DT soup/NN ./.\n\n",
        "she PRP\nate VBD\nthe DT\nsoup NN\n. .\n",
        "she NN PRP\nate NN VBD\nthe NN DT\nsoup NN NN\n. NN .\n",
        "she PRP B-NP\nate VBD B-VP\nthe DT B-NP\nsoup NN I-NP\n. . O\n",
        "# text\n"
        + "".join(
            f"{k}\t{pair.replace('/', chr(9) + '_' + chr(9) + 'X' + chr(9))}" + "\t_" * 5 + "\n"
            for k, pair in enumerate(["she/PRP", "ate/VBD", "the/DT", "soup/NN", "./."], 1)
        ),
    ],
)
def test_every_form_of_input_gives_the_same_tree(text, model, cli, write):
    assert cli("classify", write("test", text), "model").stdout == PARSED


def test_our_taggers_output_is_parsed(model, cli, write):
    rows = [zip(tree.words, tree.tags, strict=True) for tree in read_treebank(Source(TRAIN))]
    cli(
        "learn",
        write("tags", "\n".join("".join(f"{w} {t}\n" for w, t in row) for row in rows)),
        "tagger",
    )
    cli("classify", write("words", "she\nate\nthe\nsoup\n.\n"), "tagger", "tagged")
    assert cli("classify", "tagged", "model").stdout == PARSED


def test_words_decide_attachment_only_with_span_features(cli):
    def f1(*options):
        cli("learn", *options, TRAIN, "model")
        cli("classify", TEST, "model", "found")
        return measures_in(cli("evaluate", "--json", TEST, "found").stdout)["f1"]

    assert f1("--features", "rules") < f1("--kernel", "rbf", "--low-rank", 200) <= f1() == 1


@pytest.mark.parametrize(
    "line", ["U%contains[k,0]", "U%x[last+1,0]", "U%suffix1[first,0]/%length", "B%lower[split,0]"]
)
def test_a_template_sees_what_it_names(line, cli, write):
    """Only the word `k` tells the labels apart, and each template finds it in its own place."""
    words = {"U%c": "{} m n", "U%x": "m n {}", "U%s": "{} m n", "B%l": "m {} n"}[line[:3]]
    form = "(S ({} (x {}) (x {})) (x {}))\n"
    text = "".join(
        form.format(a, *words.format(w).split()) for a, w in [("A", "k"), ("B", "j")] * 40
    )
    for template, is_right in ((line, True), ("U%x[first-1,0]", False)):
        cli("learn", "--template", write("template", template), write("train", text), "model")
        cli("classify", "train", "model", "found")
        assert (
            measures_in(cli("evaluate", "--json", "train", "found").stdout)["f1"] == 1
        ) == is_right


@pytest.mark.parametrize(
    "line", ["U%x[0,0]", "B%x[first,0]/%x[last,0]", "U%x[split,0]/%length", "x"]
)
def test_a_bad_template_is_named(line, cli, write):
    result = cli("learn", "--template", write("template", f"#\n{line}"), TRAIN, "model", status=1)
    assert "template:2:" in result.stderr


def test_a_long_sentence_is_left_out_and_gets_the_fallback_tree(cli, write):
    long = "(S " + "(NN soup) " * 376 + ")\n"
    assert "left out 1 sentence" in cli("learn", write("train", PARSED + long), "model").stderr
    result = cli("classify", "train", "model")
    assert "1 sentence longer than --max-length 100" in result.stderr
    assert result.stdout == PARSED + "(TOP (UNPARSED " + " ".join(["(NN soup)"] * 376) + "))\n"
    assert "1 have the fallback" in cli("evaluate", "train", write("found", result.stdout)).stdout


def test_unseen_tags_get_one_warning_and_stay_in_the_tree(model, cli, write):
    result = cli("classify", write("test", "she/PRP ate/V the/DT broth/N ./.\n" * 2), "model")
    assert result.stdout == PARSED.replace("VBD", "V").replace("NN soup", "N broth") * 2
    assert re.fullmatch('Warning: test: tags unseen .*: "N", "V".\n', result.stderr)


def test_an_unparsable_sentence_is_counted_and_its_brackets_escaped(model, cli, write):
    result = cli("classify", write("test", "(/DT a/DT\n"), "model")
    assert result.stdout == "(TOP (UNPARSED (DT -LRB-) (DT a)))\n"
    assert "1 sentence that the grammar cannot parse" in result.stderr


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (PARSED + PARSED[:-2] + "\n" + PARSED, 2),
        (PARSED + "( (S (NN a)\n( (S (NN b)) )\n", 2),
        (PARSED * 2 + PARSED[:-1] + ")\n", 3),
        (PARSED + "(S (NN a) b)\n", 2),
        (PARSED + "(A " * 10_001 + "(NN a)" + ")" * 10_001, 2),
    ],
    ids=["unclosed", "unclosed before a root", "closed twice", "untagged", "too deep"],
)
def test_a_broken_tree_is_named(text, line, cli, write):
    assert f"train:{line}:" in cli("learn", write("train", text), "model", status=1).stderr
    assert not Path("model").exists()


def test_a_deep_tree_needs_no_recursion(cli, write):
    text = "(TOP " + "(A " * 9_998 + "(NN a)" + ")" * 9_999 + "\n"
    cli("learn", "--features", "rules", write("train", text), "model")
    assert cli("classify", "train", "model").stdout == text


def test_a_folder_is_read_in_order(cli, write):
    Path("bank/b").mkdir(parents=True)
    write("bank/README", "Two trees.")
    write("bank/b/2.mrg", "(NP (NN soup))")
    write("bank/a.mrg", PARSED)
    assert "README does not start with a bracket" in cli("learn", "bank", "model").stderr
    assert cli("classify", "bank", "model").stdout == PARSED + "(TOP (NP (NN soup)))\n"


@pytest.mark.parametrize("found", [PARSED, PARSED * 3, PARSED + PARSED.replace("she", "he")])
def test_files_that_do_not_line_up(found, cli, write):
    result = cli("evaluate", write("gold", PARSED * 2), write("found", found), status=1)
    assert re.search(r"(gold:2|found:[23]):", result.stderr)


@pytest.mark.parametrize(
    "flags",
    [
        "--method generative -c 1",
        "--smoothing 1",
        "--kernel rbf",
        "--method generative --features spans",
    ],
)
def test_options_that_do_not_go_together(flags, cli):
    cli("learn", *flags.split(), TRAIN, "model", status=2)


def test_the_hooks_pass_the_check(cli):
    assert "wrong" not in cli("check", "--examples", 5, TRAIN).stdout
