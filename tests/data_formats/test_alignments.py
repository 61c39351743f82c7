"""Clustal, Stockholm and A3M give the pairs of the FASTA file that spells them out."""

import sys

import pytest

from svmstruct_py import InputError, Source
from svmstruct_py.data_formats.datasets import alignments
from svmstruct_py.data_formats.io.shards import join
from svmstruct_py.problems.align.files import read_aligned

FASTA = ">one\nMKV--LAG\n>two\nMRVPPL-G\n>one\nMKVLAG\n>third\n-KVLSG\n"
CLUSTAL = """CLUSTAL O(1.2.4) multiple sequence alignment

one     MKV-- 3
two     MRVPP 5
third   -KV-- 2
         :*

one     LAG 6
two     L-G 7
third   LSG 5
        * *
"""
STOCKHOLM = """# STOCKHOLM 1.0
#=GF ID
one MKV..
two\tMRVPP
#=GR two SS HH
third -KV..

one LAG
two L-G
third LSG
//
"""
A3M = ">one\nMKVLAG\n>two\nMRVppL-G\n>third\n-KVLSG\n"
FORMS = {
    "clustal": CLUSTAL,
    "t-coffee": "CLUSTAL FORMAT for T-COFFEE\n" + CLUSTAL.partition("\n")[2].replace("     ", "\t"),
    "stockholm": STOCKHOLM,
    "a3m": A3M,
    "a3m with no last line end": A3M.replace("ppL", "ppL\n").rstrip(),
    "annotated a3m": "#A3M#\n>ss_pred\nCCHHCC\n>ss_conf\n998789\n" + A3M,
}


def read(source):
    aligned = read_aligned(source if isinstance(source, Source) else Source(source))
    paths = [path.tolist() for path, _ in aligned.paths(False)]
    titles = [[record.title for record in pair] for pair in aligned.pairs]
    return list(zip(titles, [x for x, _ in aligned], paths, strict=True))


@pytest.mark.parametrize("form", FORMS)
def test_first_row_is_set_against_each_other(write, form):
    assert read(write("rows", FORMS[form])) == read(write("pairs", FASTA))


@pytest.mark.parametrize("text", [CLUSTAL, STOCKHOLM, A3M], ids=["clustal", "stockholm", "a3m"])
def test_each_file_of_a_folder_has_its_own_first_row(write, tmp_path, text):
    (tmp_path / "all").mkdir()
    files = [
        write(f"all/{name}", text.replace("one", name).replace("KV", name.upper()[:2]))
        for name in ("uno", "eka")
    ]
    assert read(join(Source(tmp_path / "all"))) == read(files[1]) + read(files[0])


def test_name_tells_a3m_without_inserts_from_fasta(write):
    text = ">a\nMKV\n>b\nM-V\n>c\nMR-\n>d\n-KV\n"
    assert [len(read(write(name, text))) for name in ("rows.a3m", "rows.fa")] == [3, 2]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (CLUSTAL.replace("L-G 7", "LG"), r'rows:9: .* Clustal(?s:.*)"two" has 7 columns, not 8'),
        (STOCKHOLM.replace("L-G", "LG"), r'rows:11: .* Stockholm(?s:.*)"two" has 7 columns'),
        ("#A3M#\n" + A3M.replace("-KV", "KV"), r'rows:6: the row "third" has 5 columns'),
    ],
)
def test_short_row_is_named(write, text, said):
    with pytest.raises(InputError, match=said):
        read(write("rows", text))


def test_limit_and_missing_library_are_named(write, monkeypatch):
    monkeypatch.setattr(alignments, "MAX_ALIGNMENT", 50)
    with pytest.raises(InputError, match="rows:1: the alignment is beyond the limit"):
        read(write("rows", CLUSTAL))
    monkeypatch.setitem(sys.modules, "Bio", None)
    with pytest.raises(InputError, match=r"needs Biopython: .*\[bio\]"):
        read(write("rows", CLUSTAL))
