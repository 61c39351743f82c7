"""CoNLL-2012 files, read and written."""

import tarfile

import pytest

from svmstruct_py import InputError, Source
from svmstruct_py.problems.cluster.texts import format_document, read_documents

WORDS = ["Her", "own", "#cat", "saw", "it"]
MARKS = ["(1|(2)", "", "1)", "", "(1)"]


def document(form, empty="-", marks=MARKS):
    rows = enumerate(zip(WORDS, marks, strict=True))
    lines = [form.format(k=k, word=word, marks=own or empty) for k, (word, own) in rows]
    return "\n".join(["#begin document (d); part 0", *lines, "", "#end document", ""])


LITBANK = document("d\t0\t{k}\t{word}\t_\t_\t{marks}", "")
ONTOGUM = document("{k}\t{word}\t{marks}", "_").replace("|", "").replace("\n\n", "\n")
ONTONOTES = document("d   0  {k}  {word}  NN  (NP*)  *   {marks}")


def read(write, text, labelled=True):
    return list(read_documents(Source(write("file", text)), labelled))


@pytest.mark.parametrize(
    "text",
    [
        LITBANK,
        LITBANK.replace("\t\n", "\n"),
        LITBANK.replace("\n", "  \r\n"),
        ONTOGUM.replace("#begin document (d); part 0", "# begin document ").replace("#e", "# e"),
        ONTONOTES,
        "# a note\n\n" + ONTONOTES.replace("part 0\n", "part 0\n# another note\n"),
        ONTONOTES.replace("*   (1)", "*  (ARG1*)  (1)").replace("\nd   0  4", "\n\nd   0  4"),
        document("{word} {marks}"),
    ],
)
def test_dialects_give_the_same_mentions(text, write):
    (found,) = read(write, text)
    assert found.words == WORDS
    assert (found.mentions, found.clusters) == ([(0, 3), (0, 1), (4, 5)], ["1", "2", "1"])


@pytest.mark.parametrize("text", [LITBANK, ONTOGUM, ONTONOTES])
def test_only_the_ids_change_in_writing(text, write):
    expected = text.replace("(1", "(7").replace("1)", "7)").replace("(2", "(30")
    assert format_document(read(write, text)[0], [7, 30, 7]).decode() == expected


def test_crossing_mentions_survive_being_put_in_one_cluster(write):
    (found,) = read(write, document("{word} {marks}", marks=["(1", "(2", "1)", "2)", "(3)"]))
    (again,) = read(write, format_document(found, [0, 0, 0]))
    assert (again.mentions, again.clusters) == ([(0, 3), (1, 4), (4, 5)], ["0", "1", "0"])


def test_a_mention_in_two_clusters_is_in_the_first(write):
    assert read(write, LITBANK.replace("\t(1)", "\t(1)|(2)"))[0].clusters == ["1", "2", "1"]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (ONTONOTES.replace("   1)", "   -"), 2, "never closed"),
        (ONTONOTES.replace("(1|", ""), 4, "not open"),
        (ONTONOTES.replace("   (1)", "   B-PER"), 6, "not a coreference mark"),
        (ONTONOTES.replace("   (1)", "   ()"), 6, "lacks a cluster"),
        (ONTONOTES.replace("own  NN", "own"), 3, "7 columns"),
        (LITBANK.replace("own\t_", "own"), 3, "6 columns"),
        (LITBANK.replace("it\t_", "it"), 6, "6 columns"),
        (document("{word}"), 2, "one column"),
        (LITBANK.replace("#end document\n", ""), 1, "no #end"),
        (LITBANK.replace("#end document\n", "") + LITBANK, 1, "no #end"),
        (LITBANK + "d 0 0 word -\n", 9, "outside any document"),
    ],
)
def test_a_broken_file_names_the_line(text, line, cause, write):
    with pytest.raises(InputError, match=cause) as error:
        read(write, text)
    assert (error.value.path, error.value.line) == ("file", line)


@pytest.mark.parametrize(
    ("archive", "n_documents", "n_marked"),
    [("litbank-coref/litbank-conll", 100, 29_103), ("gum/ontogum-conll", 237, 30_719)],
)
def test_real_corpora_are_read_and_written_back(archive, n_documents, n_marked, shared, write):
    with tarfile.open(shared / "data" / f"{archive}.tar.gz") as tar:
        texts = [tar.extractfile(each).read() for each in tar if each.name.endswith(".conll")]
    text = b"\n".join(texts)
    found = read(write, text)
    assert len(found) == n_documents
    assert sum(len(each.marked) for each in found) == n_marked
    some = found[::10]
    written = b"".join(format_document(each, list(map(int, each.clusters))) for each in some)
    for before, after in zip(some, read(write, written), strict=True):
        assert (before.words, before.mentions) == (after.words, after.mentions)
        assert before.clusters == after.clusters
