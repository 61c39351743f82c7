import bz2
import gzip
import lzma

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from svmstruct_py import InputError, Source
from svmstruct_py.core.pool import Pool
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.datasets.columns import Columns
from svmstruct_py.data_formats.datasets.sniff import sniff
from svmstruct_py.data_formats.io import streams

TEXT = "año “uno” X\n\n# dos\u00a0tres Y\n"
FORMS = {
    "CRLF": TEXT.replace("\n", "\r\n").encode(),
    "CR": TEXT.replace("\n", "\r").encode(),
    "CRCRLF": TEXT.replace("\n", "\r\r\n").encode(),
    "no final newline": TEXT[:-1].encode(),
    "BOM": TEXT.encode("utf-8-sig"),
    "UTF-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "gzip": gzip.compress(TEXT.encode()),
    "bzip2": bz2.compress(TEXT.encode()),
    "xz": lzma.compress(TEXT.encode("utf-16")),
}


@pytest.fixture(params=[5, 16, 1 << 20])
def _block_sizes(request, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", request.param)


@pytest.mark.usefixtures("_block_sizes")
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_lines(form, write):
    expected = list(enumerate(TEXT.split("\n")[:-1], 1))
    assert list(Source(write("file", FORMS[form])).lines()) == expected


@pytest.mark.usefixtures("_block_sizes")
@pytest.mark.parametrize(
    ("word", "encoding"),
    [("año", "latin-1"), ("żółć", "cp1250"), ("жук", "koi8-r"), ("中文", "gbk")],
)
def test_another_encoding_must_be_named(word, encoding, write):
    write("file", f"a\r\n{word}\r\n{word}".encode(encoding))
    assert list(Source("file", encoding).lines()) == [(1, "a"), (2, word), (3, word)]
    for given in (None, "utf8"):
        with pytest.raises(InputError, match="file:2: the text is not valid UTF-8") as caught:
            list(Source("file", given).lines())
        assert "Source(path, encoding='cp1252')" in str(caught.value)


@pytest.mark.parametrize("marked", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_outranks_the_named_encoding(marked, write):
    assert list(Source(write("file", "año".encode(marked)), "cp1251").lines()) == [(1, "año")]


@pytest.mark.parametrize("seed", range(3))
def test_svmlight_equals_scikit_learn(seed, write, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 700)
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(200, 30)) * 10.0 ** rng.integers(-30, 30, (200, 30))
    x[:50], x[50:100] = 1, rng.normal(size=(50, 30)).round(4)
    x *= rng.random(x.shape) < 0.2
    dump_svmlight_file(x, rng.integers(-3, 4, 200), write("file", ""), query_id=range(200))
    matrix, labels, qids = load_svmlight_file("file", zero_based=True, query_id=True)
    with Pool(2) as pool:
        lines = svmlight.read_all(Source("file"), pool.map)
    np.testing.assert_array_equal(lines.vectors.indptr, matrix.indptr)
    np.testing.assert_array_equal(lines.vectors.ids, matrix.indices)
    np.testing.assert_array_equal(lines.vectors.values, matrix.data)
    np.testing.assert_array_equal(np.array(lines.labels.tolist(), float), labels)
    np.testing.assert_array_equal(lines.qids, qids)


def test_numbers_round_as_python_rounds_them(write):
    texts = [".5", "5.", "+1", "-0", "1E-3", "1e+22", "1e23", "0.1", "9007199254740993", "1e-400"]
    texts += [
        "0.000000000000000000000001",
        "123456789012345678901234567890",
        "18446744073709551617",
    ]
    lines = svmlight.read_all(Source(write("file", "".join(f"1 1:{t}\n" for t in texts))))
    assert lines.vectors.values.tolist() == [float(text) for text in texts]


def test_the_liberties_that_svmlight_lines_take(write):
    text = f"  # note\n\ta\t9:2  0:0 qid:-5 {2**63 - 1}:3#x 1:1\n\n+1 \n cost:2 sid:4 7:1 \n"
    lines = svmlight.read_all(Source(write("file", text)))
    assert lines.labels.tolist() == ["a", "+1", ""]
    assert lines.vectors.tolist() == [{0: 0, 9: 2, 2**63 - 1: 3}, {}, {7: 1}]
    assert lines.vectors.ids.tolist()[:2] == [0, 9]
    columns = (lines.numbers, lines.qids, lines.costs, lines.sids)
    assert [each.tolist() for each in columns] == [[2, 4, 5], [-5, 0, 0], [1, 1, 2], [0, 0, 4]]


@pytest.mark.usefixtures("_block_sizes")
def test_batches_never_part_a_sequence(write):
    groups = [[5] * 4, [3], [5, 5], [9] * 7, [1]]
    write("hmm", "".join(f"1 qid:{qid} 1:1\n" for group in groups for qid in group))
    batches = list(svmlight.read_groups(Source("hmm")))
    assert [g.tolist() for b in batches for g in np.split(b.qids, b.group_starts()[1:-1])] == groups

    write("conll", "\n" + " \t\n\n".join(f"w{g[0]}  \tX \n" * len(g) for g in groups))
    batches = list(Columns(2).read_batches(Source("conll"), [0]))
    assert [n for batch in batches for n in np.diff(batch.starts)] == list(map(len, groups))
    whole = Columns(2).read_all(Source("conll"), [0])
    np.testing.assert_array_equal(np.concatenate([b.numbers for b in batches]), whole.numbers)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3:30 CD B-NP\npm NN I-NP\n", "conll"),
        ("( Fpa O\nEFE NC B-ORG\n) Fpt O\n", "conll"),
        ("> SYM\nquote NN\n", "conll"),
        ("1,000 CD\n, ,\n; :\n", "conll"),
        ("# # O\n#tag NN O\nword NN O\n", "conll"),
        ("1 NUM\n2 NUM\n", "conll"),
        ("# sent_id = 1\n1\ta b" + "\t_" * 8 + "\n", "conllu"),
        ("# note\n1\n-1\nword 1:1\n", "svmlight"),
        ("1 qid:1 1:1 # the word\n", "svmhmm"),
        ("1,2 1:1\n3, 4 2:1\n", "multilabel"),
        ("( (S\n  (NP (DT a)\n    (NN cat))))\n", "trees"),
        (">one\nAC-G\n>two\nacTG\n", "fasta"),
        ("#begin document (a); part 0\na 0 0 word (1)\n", "coreference"),
        ("1;0,5;2\n2;1,5;3\n", "csv"),
    ],
)
def test_formats_are_told_apart(text, expected, write):
    source = Source(write("file", text))
    assert sniff(source) == expected
    assert b"".join(chunk.text for chunk in source.chunks()).decode() == text
