import json
import re
from pathlib import Path

import numpy as np
import pytest

from support import EXAMPLES
from support.dependencies import as_conllu, is_tree
from svmstruct_py import InputError, UsageError, evaluate, learn, load
from svmstruct_py.core.pool import Pool
from svmstruct_py.inspection.transfer import transfer
from svmstruct_py.problems.dependency.candidates import Sentences
from svmstruct_py.problems.dependency.treebank import words_in_memory

TRAIN, TEST = (EXAMPLES / f"errands/{part}.conllu" for part in ("train", "test"))
GOLD = TEST.read_text()
LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, MISC = 2, 3, 4, 5, 6, 7, 9
CROSSING = [(list("abcd"), [(3, "x"), (4, "y"), (0, "root"), (3, "x")])] * 3


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("dependency") / "model"
    learn(TRAIN, "dependency", threads=1).save(path)
    return path


def rows(text):
    return [line.split("\t") for line in text.splitlines() if re.match(r"\d+\t", line)]


def changed(text, columns, value="_"):
    def line(match):
        return "\t".join(value if k in columns else x for k, x in enumerate(match[0].split("\t")))

    return re.sub(r"(?m)^\d+\t.*", line, text)


def sentence(*heads):
    return as_conllu([(["w"] * len(heads), [(head, "x") for head in heads])])


@pytest.mark.parametrize("blank", [(), (FEATS,), (LEMMA, FEATS)])
def test_only_head_and_deprel_are_filled(model, cli, write, blank):
    gold = changed(GOLD, blank).replace("\n2\t", "\n1.1\tis\t_\t_\t_\t_\t_\t_\t1:cop\t_\n2\t", 1)
    for answers in ("_", "99"):
        test = write("test", changed(gold, (HEAD, DEPREL), answers))
        assert cli("classify", test, model).stdout == gold


def test_words_alone_are_tagged_first(model, cli, write):
    test = write("test", changed(GOLD, range(LEMMA, DEPREL + 1)))
    assert cli("classify", test, model).stdout == changed(GOLD, [LEMMA])


def test_a_given_tag_stays_among_missing_ones(model, cli, write):
    test = changed(GOLD, range(LEMMA, DEPREL + 1)).replace("\t.\t_\t_", "\t.\t_\tSYM")
    result = cli("classify", write("test", test), model)
    assert result.stdout == changed(GOLD, [LEMMA]).replace("PUNCT", "SYM")
    assert 'own tags there: "SYM"' in result.stderr


def test_columns_that_training_lacked_are_ignored(model, cli, write):
    gold = changed(GOLD, [XPOS], "NN")
    assert cli("classify", write("test", changed(gold, [HEAD])), model).stdout == gold


@pytest.mark.parametrize(
    "text", ["Ada sold a lamp .\nWe found cake\n", "Ada\nsold\na\nlamp\n.\n\nWe\nfound\ncake"]
)
def test_plain_words_become_conllu(model, cli, write, text):
    found = cli("classify", write("test", text), model).stdout
    assert found.count("\n\n") == 2
    assert [(row[1], row[UPOS], row[HEAD]) for row in rows(found)[:3]] == [
        ("Ada", "PROPN", "2"),
        ("sold", "VERB", "0"),
        ("a", "DET", "4"),
    ]


@pytest.mark.parametrize("name", ["recipes/test.conll", "allotments/test.csv", "pumps/test.dat"])
def test_other_formats_are_no_sentences(model, cli, name):
    assert "the model is for CoNLL-U" in cli("classify", EXAMPLES / name, model, status=1).stderr


def test_declared_columns_are_read_by_name(cli, write):
    words = "\n".join(
        "\t".join([row[DEPREL], row[HEAD], row[1]]) for row in rows(GOLD.split("\n\n")[0])
    )
    text = "# global.columns = DEPREL HEAD FORM\n" + f"{words}\n\n" * 5
    cli("learn", "--problem", "dependency", write("train", text), "model")
    assert cli("classify", "train", "model").stdout == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (sentence(0, 3, 4, 3), "6: the heads form a cycle: 3 -> 4 -> 3"),
        (sentence(0, 2), "5: the heads form a cycle: 2 -> 2"),
        (sentence(2, 1), "4: the heads form a cycle"),
        (sentence(0, 1, 0), "6: this is a second root: word 1"),
        (sentence(0, 3), "5: the head is out of range: the sentence has 2 words"),
        (sentence(0, -1), "5: the head is out of range"),
        (sentence(0, 10**30), "5: the head is out of range"),
        (sentence(0, "_"), '5: the head is "_"'),
        (sentence(0)[:-1] + sentence(0), '5: the word\'s ID is "1", where 2 is due'),
        (sentence(*range(2001)), "4: the sentence has 2,001 words, and the limit is 2,000"),
    ],
    ids=lambda text: text[:30] if "\t" not in text else "",
)
def test_a_bad_tree_is_refused_with_its_line(cli, write, text, message):
    train = write("train", sentence(2, 0) + text)
    assert (
        f"train:{message}" in cli("learn", "--problem", "dependency", train, "m", status=1).stderr
    )


def test_a_bad_tree_in_memory_is_refused_with_its_place():
    with pytest.raises(InputError, match="in sentence 2, word 2, this is a second root"):
        learn([(["a"], [(0, "root")]), (["a", "b"], [(0, "root")] * 2)], "dependency")


@pytest.mark.parametrize(
    "text", [sentence(0), sentence(2, 0), sentence(0) * 5, GOLD.split("\n\n")[0]]
)
@pytest.mark.slow
def test_the_smallest_treebanks_give_trees(cli, write, text):
    cli("learn", "--problem", "dependency", write("train", text), "model")
    for found in cli("classify", TEST, "model").stdout.strip().split("\n\n"):
        assert is_tree([int(row[HEAD]) for row in rows(found)])


def test_scores_count_punctuation_and_no_subtypes(cli, write):
    arcs = [(2, "nsubj:pass"), (0, "root"), (2, "obj"), (2, "punct")]
    found = [(2, "nsubj"), (0, "root"), (2, "nsubj"), (3, "punct")]
    files = [
        write(name, as_conllu([("abcd", y)])) for name, y in (("gold", arcs), ("found", found))
    ]
    scores = json.loads(cli("evaluate", "--json", *files).stdout)
    assert scores == evaluate([arcs], [found], "dependency")
    assert (scores["uas"], scores["las"], scores["exact_match"]) == (0.75, 0.5, 0)
    by_relation = {name: (own["uas"], own["las"]) for name, own in scores["by_relation"].items()}
    assert by_relation == {"nsubj": (1, 1), "obj": (1, 0), "punct": (0, 0), "root": (1, 1)}


@pytest.mark.parametrize(
    ("found", "message"),
    [
        (sentence(0) * 2, "found:3: the word, or its place, is not that at gold:2"),
        (sentence(0, 1).replace("2\tw", "2\tv"), "found:2: the word"),
        (sentence(0), "gold:2: no prediction for this word"),
        (sentence(0, 1, 1), "found:3: one word too many"),
    ],
)
def test_predictions_for_other_words_are_refused(cli, write, found, message):
    files = write("gold", sentence(0, 1)), write("found", found)
    assert message in cli("evaluate", "--problem", "dependency", *files, status=1).stderr


@pytest.mark.parametrize(
    ("options", "kind", "crosses"),
    [
        ({}, "estimate", True),
        ({"order": 1}, "pruned", True),
        ({"order": 1, "candidates": 0}, "exact", True),
        ({"method": "crf"}, "pruned", True),
        ({"trees": "projective"}, "pruned", False),
    ],
)
def test_the_treebank_chooses_the_search_and_the_certificate_says_which(options, kind, crosses):
    model = learn(CROSSING, "dependency", threads=1, **options)
    assert model.certificate.kind == kind
    assert (model.predict([CROSSING[0][0]]) == [CROSSING[0][1]]) == crosses


def test_the_crf_writes_the_probabilities_of_arcs(cli):
    cli("learn", "--problem", "dependency", "--method", "crf", TRAIN, "model")
    for row in rows(cli("classify", "--marginals", TEST, "model").stdout):
        shares = dict(x.split("/") for x in row[MISC].partition("Marginals=")[2].split(","))
        assert next(iter(shares)) == f"{row[HEAD]}:{row[DEPREL]}"
        assert sum(map(float, shares.values())) == pytest.approx(1, abs=0.01)
    with pytest.raises(UsageError, match="spanning trees"):
        learn(CROSSING, "dependency", method="crf", order=2)


def test_python_takes_words_pairs_and_dicts(model):
    tags = [("We", "PRON"), ("sold", "VERB"), ("plums", "NOUN")]
    forms = [
        [word for word, _ in tags],
        tags,
        [{"form": w, "upos": t, "feats": None} for w, t in tags],
    ]
    tree = [(2, "nsubj"), (0, "root"), (2, "obj")]
    assert load(model).predict([[], *forms, []]) == [[], tree, tree, tree, []]
    assert load(model).predict([]) == []


def test_a_long_sentence_of_like_words_keeps_few_candidates(model):
    encoder = load(model).problem.encoder
    words, table = encoder.tagged(words_in_memory([["lamp"] * 200]), Pool(1))
    assert len(encoder.candidates(Sentences(table, words.starts)).table) <= 2000 + 200


@pytest.mark.slow
def test_threads_do_not_change_the_model(model, write):
    learn(TRAIN, "dependency", threads=3).save("model")
    assert Path("model").read_bytes() == model.read_bytes()


def test_vectors_carry_over_to_unseen_words(write):
    """Only its vector tells whether the second word heads the first."""
    rng, kinds = np.random.default_rng(0), [[(0, "root"), (1, "x")], [(2, "x"), (0, "root")]]
    words = ["".join(rng.choice(list("abcdefgh"), 6)) for _ in range(90)]
    lines = [f"{w} {k % 2} {1 - k % 2}\n" for k, w in enumerate(words)]
    examples = [(["a", word], kinds[k % 2]) for k, word in enumerate(words)]
    learn(examples[:70], "dependency", vectors=write("vectors", "".join(lines))).save("model")
    Path("vectors").unlink()
    assert load("model").predict(x for x, _ in examples[70:]) == [y for _, y in examples[70:]]


def test_inspect_names_weights_that_the_parser_uses(model):
    loaded = load(model)
    ((block, values),) = loaded.batch.derived_blocks(np.arange(len(loaded.w)), False)
    place = values[list(block.rows).index("det: DET before NOUN"), 0]
    x = [("a", "DET"), ("lamp", "NOUN")]
    assert place in loaded.problem.psi(x, [(2, "det"), (0, "root")])
    assert place not in loaded.problem.psi(x, [(0, "root"), (1, "det")])


def test_a_run_starts_from_a_smaller_table_with_the_same_scores():
    small, large = (learn(CROSSING, "dependency", candidates=0, hash_bits=k) for k in (8, 10))
    w, (x, y) = transfer(small.batch, small.w, large.batch)[0], CROSSING[0]
    before, after = (
        sum(own[place] * value for place, value in model.problem.psi(x, y).items())
        for own, model in ((small.w, small), (w, large))
    )
    assert after == pytest.approx(before)
    with pytest.raises(UsageError, match="hash_bits=10"):
        learn(CROSSING, "dependency", candidates=0, hash_bits=8, init=large)
