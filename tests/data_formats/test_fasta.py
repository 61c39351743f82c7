"""FASTA as people bring it."""

import gzip

import pytest

from svmstruct_py import InputError, Source
from svmstruct_py.data_formats.datasets import fasta
from svmstruct_py.data_formats.datasets.sniff import sniff
from svmstruct_py.data_formats.io import streams

CLEAN = ">one first\nAC-GTé\n>two\nacTG.B\n>\n>four\nX*\n"
EXPECTED = [[("one first", "AC-GTé"), ("two", "acTG.B")], [("", ""), ("four", "X*")]]


def read(path):
    pairs = [pair for batch in fasta.read_batches(Source(path)) for pair in batch]
    return [[record[:2] for record in pair] for pair in pairs]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", " \t\n\n"),
        CLEAN.replace("G", "\nG"),
        CLEAN.replace("G", " G"),
        CLEAN.replace("é", "e\u0301"),
        "# made by hand\n; a comment\n" + CLEAN.replace(">two\n", ">two\n;another\n"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-32"),
        gzip.compress(CLEAN.encode()),
    ],
    ids=range(11),
)
@pytest.mark.parametrize("block", [7, 1 << 20])
def test_ordinary_files_read_as_the_clean_one(content, block, write, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", block)
    assert read(write("pairs", content)) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (">a\nAC\n>b\nAC\n\n>c\nAC\n", 'pairs:6: the last record, "c", has no partner'),
        ("\nACGT\n>a\nAC\n", 'pairs:2: "ACGT" comes before the first title'),
        (">a\nAC>b\nAC\n", 'pairs:2: the sequence has ">b" in it'),
        (">a\nAC\n>b\nAC ;note\n", 'pairs:4: the sequence has ";note" in it'),
    ],
)
def test_a_broken_file_is_refused_with_its_line(content, message, write):
    with pytest.raises(InputError, match=message):
        read(write("pairs", content))


@pytest.mark.parametrize(
    "content",
    [
        ">a\nжук\n>b\nжар\n",
        ">a\n0110\n>b\n01-0\n",
        ">chr1 100:200\nACGT\n>chr2 5:105\nACGT\n",
        "; old style\n>a\nACGT\n>b\nACGT\n",
        ">a\nACGTACGTAC GT\n>b\nACGTACGTAC GA\n",
    ],
)
def test_any_alphabet_is_recognised(content, write):
    assert sniff(Source(write("pairs", content))) == "fasta"
