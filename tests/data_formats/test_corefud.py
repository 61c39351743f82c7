"""CorefUD, and marks with a kind, give the mentions and clusters of a plain CoNLL-2012 file."""

import re

import pytest

from svmstruct_py import InputError, Source
from svmstruct_py.data_formats.datasets import corefud
from svmstruct_py.problems.cluster.texts import format_document, read_documents

WORDS = ["Her", "cat", "saw", "her", "and", "it", "ran"]
CLUSTERS = [[(0, 1), (3, 4)], [(0, 2), (5, 6)]]


def conllu(marks, fields="eid-etype-head-other", name="tale"):
    rows = [
        "\t".join([str(at), word, *"_" * 7, f"Entity={mark}|SpaceAfter=No" if mark else "_"])
        for at, word, mark in zip([1, 2, 3, 4, 5, 5.1, 6], WORDS, marks, strict=True)
    ]
    multiword = "\t".join(["1-2", "Hercat", *"_" * 8])
    return "\n".join(
        [f"# newdoc id = {name}", f"# global.Entity = {fields}", multiword, *rows, "\n"]
    )


def conll(marks):
    rows = [f"{at}\t{word}\t{marks[at] or '_'}" for at, word in enumerate(WORDS)]
    return "\n".join(["# begin document", *rows, "# end document\n"])


MARKS = ["(e2-animal-2(e1-person-1)", "e2)", "", "(e1-person-1)", "", "(e2--1)", ""]
KIND_FIRST = ["(animal-2-new(person-1-new)", "animal-2)", "", "(person-1-giv)", "", "(pet-2)", ""]
FORMS = {
    "corefud": conllu(MARKS),
    "kind first": conllu(KIND_FIRST, "entity-GRP-infstat"),
    "discontinuous": conllu(
        ["(e2[1/2]--2(e1)", "e2[1/2])", "", "(e1)", "(e2[2/2]--2)", "(e2)", ""]
    ),
    "conll with kinds": conll(KIND_FIRST),
    "conll with attributes": conll(MARKS),
}


def clusters(document):
    members = {}
    for span, cluster in zip(document.mentions, document.clusters, strict=True):
        members.setdefault(cluster, []).append(span)
    return sorted(members.values())


def read(path):
    return list(read_documents(Source(path), labelled=True))


@pytest.mark.parametrize("form", FORMS)
def test_form_is_read_and_written(write, form):
    (document,) = read(write("gold", FORMS[form]))
    assert (document.words, clusters(document)) == (WORDS, CLUSTERS)
    (again,) = read(write("found", format_document(document, [0, 1, 0, 3])))
    assert clusters(again) == [[(0, 1)], [(0, 2), (3, 4)], [(5, 6)]]


def test_word_between_tabs_may_have_a_space(write):
    (document,) = read(write("gold", conll(MARKS).replace("cat", "old cat ")))
    assert (document.words[1], clusters(document)) == ("old cat", CLUSTERS)


def test_prediction_changes_only_ids_and_links(write):
    text = conllu(MARKS) + conllu(MARKS, name="fable")
    documents = read(write("gold", text.replace("Entity=e2)", "Bridge=e1<e2|Entity=e2)")))
    found = [format_document(each, [0, 1, 1, 0]).decode() for each in documents]
    ids = [set(re.findall(r"e\w{8}x\d", each)) for each in found]
    assert list(map(len, ids)) == [2, 2]
    assert not ids[0] & ids[1]
    assert re.sub(r"e\w{8}x\d", "ID", "".join(found)) == re.sub(r"e\d", "ID", text)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("=e2)", "=e3)", r'gold:5: "e3\)" closes a mention that is not open'),
        ("=e2)", "=e2", r'gold:5: "e2" is not a coreference mark'),
        ("(e2--1)", "(e2[2/2])", r"gold:9: .* has no first part"),
        ("saw\t_\t", "saw\t", r"gold:6: the line has 9 columns"),
    ],
)
def test_broken_file_is_named(write, old, new, said):
    with pytest.raises(InputError, match=said):
        read(write("gold", conllu(MARKS).replace(old, new)))


def test_limit(write, monkeypatch):
    monkeypatch.setattr(corefud, "MAX_WORDS", 5)
    with pytest.raises(InputError, match="gold:1: the document is beyond the limit of 5 words"):
        read(write("gold", conllu(MARKS)))


def test_commands_know_the_problem(write, cli):
    cli("learn", write("untagged", conllu(MARKS)), "model")
    tagged = write("tagged", re.sub(r"(?m)^([\d.]+\t\w+\t_\t)_", r"\1X", conllu(MARKS)))
    cli("classify", tagged, "model", "found")
    assert "conll_f1" in cli("evaluate", "--json", tagged, "found").stdout
    assert "accuracy" in cli("evaluate", "--json", tagged, tagged).stdout
