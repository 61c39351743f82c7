"""Treebanks as they come give the trees of a clean file."""

import json

import pytest

from svmstruct_py import InputError, Source
from svmstruct_py.data_formats.datasets import trees
from svmstruct_py.data_formats.datasets.sniff import sniff
from svmstruct_py.data_formats.io import streams

FIRST = "(S (NP (PRP We)) (VP (VBD sold) (NP (CD 0) (NN tea_pots) (SYM *))))"
SECOND = "(S (VP (VB Go)) (# #))"
FORMS = {
    "ids and remarks": f"( (CODE <P_1>))\n( {FIRST[:-1]} (CODE {{torn}}))\n (ID A,.1))\n"
    f"( (CODE (SYM Speaker1) (. .)))\n( (METADATA (AUTHOR Ann Lee)) {SECOND} (ID A,.2))\n",
    "traces": "( (S (NP-SBJ (PRP We)) (CONJS 0) (VP (VBD sold) (WNP-1 0) (NP-OB1 *T*-1) (TO *)\n"
    "(NP (CD 0) (NN tea_pots) (SYM *)))))\n( (S (NP-SBJ *pro*) (VP (VB Go) (NP *-2)) (# #)))\n",
    "words in brackets": "(S (NP (PRP\t(We))) (SBAR (0)) (VP (VBD (sold)) (NP (*T*-1))"
    " (NP (CD (0)) (NN (tea pots)) (SYM (*)))))\n(S (NP-SBJ (*)) (VP (VB (Go))) (# (#)))\n",
    "comments": f"# text = :-)\n{FIRST}\n; a (second\n%% one\n{SECOND}\n",
    "block comments": f"/*\n(a note\n*/\n{FIRST}\n/~*\nGo # (A,1)\n*~/\n{SECOND}\n",
    "markup": f"*x* Copyright (C) *x*\n<DOC>\n<S ID=1>\n{FIRST}\n</S>\n<S ID=2>\n{SECOND}\n</S>\n",
    "names": f"a-1\t{FIRST}\na-2\t{SECOND}\n",
    "other roots": f"(S1 {FIRST})\n(VROOT {SECOND})\n",
}


def read(path):
    return [tree[:3] for batch in trees.read_batches(Source(path)) for tree in batch]


@pytest.mark.parametrize("form", FORMS)
def test_form_gives_the_clean_trees(write, form):
    clean = read(write("clean", f"{FIRST}\n{SECOND}\n"))
    assert clean[0][0] == ["We", "sold", "0", "tea_pots", "*"]
    assert read(path := write("trees", FORMS[form])) == clean
    assert sniff(Source(path)) == "trees"


@pytest.mark.parametrize("form", ["comments", "block comments"])
def test_comments_span_chunks_and_start_no_example(write, monkeypatch, form):
    whole = read(path := write("trees", FORMS[form]))
    monkeypatch.setattr(streams, "BLOCK_BYTES", 7)
    assert read(path) == whole
    find = trees.example_starts()
    starts = [chunk.text[at:][:3] for chunk in Source(path).chunks() for at in find(chunk.text)]
    assert starts == [b"(S "] * 2


def test_what_is_left_out_is_counted(write, caplog):
    with caplog.at_level("INFO", "svmstruct_py"):
        read(write("trees", FORMS["traces"]))
    assert 'as no words: 6 nodes ("0", "*", "*T*", "*pro*")' in caplog.text


def test_id_is_a_tag_below_the_root(write):
    assert read(write("trees", "(S (ID x) (EQ =))"))[0][0] == ["x", "="]


@pytest.mark.parametrize(
    "lost", ["(NP (JJ flat) (HYPH ) (NN top))", "(NP (NN top) (PP))", "(NP (NN top) ())"]
)
def test_lost_word_is_refused(write, lost):
    with pytest.raises(InputError, match=r"trees:3: .* has no word"):
        read(write("trees", f"{FIRST}\n{SECOND}\n{lost}\n"))


@pytest.mark.parametrize("failed", ["(())", "()", "(ROOT ())", "(TOP )"])
def test_failed_parse_is_left_out_aloud(write, cli, failed):
    with_failure = write("found", f"{failed}\n{FIRST}\n{SECOND.replace('VP', 'NP')}\n")
    learned = cli("learn", with_failure, "model")
    assert "left out 1 tree with no words" in learned.stderr
    assert "Data: 2 trees, 7 words" in learned.stderr
    scored = cli("evaluate", "--json", write("gold", f"{FIRST}\n{FIRST}\n{SECOND}\n"), with_failure)
    assert "left out 1 sentence whose parse failed" in scored.stderr
    measures = json.loads(scored.stdout)
    assert [measures[key] for key in ("recall", "failed_parses")] == pytest.approx([5 / 6, 1 / 3])
