"""The text models of SVM-light, SVM-light-TK, SVM-perf, SVM-rank, SVM-multiclass and SVM-hmm.

A header of one value a line, read by position, and then one vector a line. This needs no NumPy.
"""

from __future__ import annotations

import re
from array import array
from bisect import bisect_right
from collections import namedtuple
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from svmstruct_py.cython_ext.text.format_numbers import format_entries
from svmstruct_py.cython_ext.text.scan_svmlight import Scanned, round_to_single
from svmstruct_py.data_formats.datasets.svmlight_scan import (
    NUMBER,
    read_comments,
    read_labels,
    scan,
)
from svmstruct_py.data_formats.errors import counted, quote
from svmstruct_py.data_formats.io.output import write_file
from svmstruct_py.data_formats.io.source import Chunk, Source
from svmstruct_py.data_formats.io.streams import read_blocks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from svmstruct_py.cython_ext.base.arrays import AnyIndices, Floats
    from svmstruct_py.data_formats.records import Vectors

LIGHT_602, LIGHT_620 = "SVM-light Version V6.02", "SVM-light Version V6.20"
MULTICLASS, HMM = "SVM-multiclass Version V2.20", "SVM-HMM Version V3.10"
LIGHT_TK, TREE_TYPE = "SVM-light Version V5.01-TK-1.2", 5
FAMILIES = {
    **dict.fromkeys((LIGHT_602, LIGHT_620, LIGHT_TK), "light"),
    MULTICLASS: "multiclass",
    HMM: "hmm",
}
HIGHEST_ID = 99_999_999  # that the originals read
LARGEST_REAL = 1e200
ENTRIES_A_PIECE = 20_000

KERNEL = (
    ("kernel", "kernel type"),
    *((key, f"kernel parameter -{key} ") for key in "dgsru"),
    ("highest", "highest feature index "),
)
DOCUMENTS = ("documents", "number of training documents ")
END = (
    ("count", "number of support vectors plus 1 "),
    ("threshold", "threshold b, each following line is a SV (starting with alpha*y)"),
)
HEADERS = {
    "light": (*KERNEL, DOCUMENTS, *END),
    "multiclass": (
        ("classes", "number of classes"),
        ("features", "number of base features"),
        ("loss", "loss function"),
        *KERNEL,
        DOCUMENTS,
        *END,
    ),
    "hmm": (
        *KERNEL,
        ("features", "number of emission features "),
        ("classes", "number of classes "),
        ("transitions", "HMM order of transitions "),
        ("emissions", "HMM order of emissions "),
        ("loss", "loss function "),
        *END,
    ),
}
TREE_HEADER = (
    *KERNEL[:-1],
    *((key, f"kernel parameter -{key} ") for key in "LTCFSDNVW"),
    *HEADERS["light"][-4:],
)
REALS = ("g", "s", "r", "L", "T", "D", "threshold")
LETTERS = {"C": ("T", "V", "+", "*"), "V": ("S", "A"), "W": ("S", "A")}
RANGES = {"classes": (1, 2**31), "transitions": (0, 3), "emissions": (0, 1), "kernel": (0, 4)}
RANGES |= {"S": (0, 3), "N": (0, 3), "F": (-(2**63), 2**63)}


class TextModel(
    namedtuple(
        "TextModel",
        "version header coefficients vectors qids comments custom",
        defaults=(None, (), "empty"),
    )
):
    """`header` has the keys of HEADERS but `count` and `u`, whose text is `custom`.

    Only multiclass lines have `qids`. `comments` may be empty. SVM-light-TK's header has more
    keys, and its `vectors` are `Items`: the text of each line's trees and vectors.
    """

    version: str
    header: Mapping[str, Any]
    coefficients: Floats | array[float]
    vectors: Vectors | Scanned
    qids: AnyIndices | None
    comments: Sequence[bytes]
    custom: str

    @property
    def family(self) -> str:
        return FAMILIES[self.version]


def read_if_text_model(
    path: str, blocks: Iterator[bytes] | None = None
) -> tuple[TextModel | None, Iterator[bytes]]:
    """Return the model, or else the content of a file of another kind. That may be given."""
    blocks = blocks or read_blocks(path)
    start = next(blocks, b"")
    blocks = chain([start], blocks)
    # A byte-order mark, and the zero bytes of UTF-16, are left for the source to decode.
    if not start[:40].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").startswith(b"SVM-"):
        return None, blocks
    return _read(Source._of_blocks(path, blocks)), iter(())


def write_text_model(path: str, model: TextModel) -> None:
    lines = _format_trees(model) if model.version == LIGHT_TK else _format_vectors(model)
    write_file(path, chain([_format_header(model)], lines))


def _layout(version: str) -> Sequence[tuple[str, str]]:
    return TREE_HEADER if version == LIGHT_TK else HEADERS[FAMILIES[version]]


def _read(source: Source) -> TextModel:
    chunks = list(source.preview())
    version = chunks[0].text[: chunks[0].text.find(b"\n")].decode().strip()
    if version not in FAMILIES:
        hint = f"The known ones are: {', '.join(FAMILIES)}."
        raise source.error(1, f"{quote(version)} is not a known kind of model.", hint)
    layout = _layout(version)
    (_, *head), body = _part_lines(chunks, len(layout) + 1)
    if len(head) < len(layout) or (
        source._lacks_last_newline and not body and b"#" not in head[-1]
    ):
        raise source.error(len(head) + 1, "the model is truncated: it ends within its header.")
    fields = {key: line.decode() for (key, _), line in zip(layout, head, strict=True)}
    header = {
        key: _number(source, number, key, fields[key], meaning.strip())
        for number, (key, meaning) in enumerate(layout, 2)
        if key != "u" and (key, version) != ("kernel", LIGHT_TK)
    }
    custom, text = fields["u"].partition("#")[0], b"".join(chunk.text for chunk in body)
    if version == LIGHT_TK:
        if (kind := fields["kernel"].partition("#")[0].strip()) != str(TREE_TYPE):
            message = f"of SVM-light-TK's kernel types only 5 can be read, not {quote(kind)}."
            raise source.error(2, message)
        trees = _read_trees(source, Chunk(text, len(layout) + 2), header.pop("count"))
        return TextModel(version, header | {"kernel": TREE_TYPE}, *trees, custom=custom)

    # Every vector's line ends in a comment, so a cut within the last one shows.
    if source._lacks_last_newline and body and b"#" not in body[-1].text:
        raise source.error(body[-1].first_line, "the model is truncated within its last line.")
    lines = scan(source, Chunk(text, len(layout) + 2))
    _check_count(source, len(layout), len(lines), header.pop("count") - 1)
    coefficients = array("d", read_labels(source, lines, required=True))
    comments = read_comments(source)
    round_to_single(lines.values)
    return TextModel(
        version,
        header,
        coefficients,
        lines,
        lines.qids if version == MULTICLASS else None,
        [comments.get(number, b"") for number in lines.numbers],
        custom,
    )


def _read_trees(source: Source, body: Chunk, count: int) -> tuple[Floats, Vectors]:
    from svmstruct_py.data_formats.datasets import forests, svmlight

    ending = b"|EV|" if b"|EV|" in body.text else b"|ET|"
    if source._lacks_last_newline and body.text and not body.text.rstrip().endswith(ending):
        last = body.first_line + body.text.count(b"\n") - 1
        raise source.error(last, "the model is truncated within its last line.")
    lines = forests.read_chunk(source, body)
    _check_count(source, body.first_line - 2, len(lines), count - 1)
    return svmlight.read_grades(source, lines, required=True), lines.vectors


def _check_count(source: Source, line: int, count: int, expected: int) -> None:
    if count != expected:
        cause = "truncated" if count < expected else "damaged"
        found = f"it has {counted(count, 'vector')}, and its header says {expected:,}"
        raise source.error(line, f"the model is {cause}: {found}.")


def _part_lines(chunks: Sequence[Chunk], count: int) -> tuple[list[bytes], list[Chunk]]:
    """Return the first lines and the rest. A line may be the whole model, so little is copied."""
    head: list[bytes] = []
    rest = []
    for text, first_line in chunks:
        *lines, others = text.split(b"\n", count - len(head))
        head += lines
        rest += [Chunk(others, first_line + len(lines))] if others else []
    return head, rest


def _number(source: Source, number: int, key: str, line: str, meaning: str) -> Any:
    text = line.partition("#")[0].strip()
    if text in LETTERS.get(key, ()):
        return text
    if key in REALS and NUMBER.fullmatch(text) and abs(float(text)) <= LARGEST_REAL:
        return float(text)
    low, high = RANGES.get(key, (0, 2**63 - 1))
    if (
        key not in (*REALS, *LETTERS)
        and re.fullmatch(r"[-+]?\d{1,19}", text)
        and (key == "d" or low <= int(text) <= high)
    ):
        return int(text)
    raise source.error(
        number, f"the model is damaged: {quote(text)} is no {meaning.split(',')[0]}."
    )


def _format_header(model: TextModel) -> bytes:
    lines, header = [model.version], {**model.header, "count": len(model.coefficients) + 1}
    for key, meaning in _layout(model.version):
        if key == "u":
            lines.append(f"{model.custom}# {meaning}")
        elif key in LETTERS or key == "D":
            lines.append(f"{header[key]:{'f' if key == 'D' else ''}} # {meaning}")
        else:
            value = f"{header[key] + 0.0:.8g}" if key in REALS else int(header[key])
            lines.append(f"{value} # {meaning}")
    return "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")


def _format_trees(model: TextModel) -> Iterator[bytes]:
    texts: Any = model.vectors
    for coefficient, text in zip(model.coefficients.tolist(), texts.tolist(), strict=True):
        yield f"{coefficient:.32g} {' ' * text.startswith('|')}{text} \n".encode()


def _format_vectors(model: TextModel) -> Iterator[bytes]:
    """Short lines are formatted many at a time, and a long one in pieces."""
    indptr, ids, values = model.vectors.indptr, model.vectors.ids, model.vectors.values
    starts = [b"%.32g" % coefficient for coefficient in model.coefficients.tolist()]
    if model.qids is not None:
        starts = [b"%s qid:%d" % pair for pair in zip(starts, model.qids.tolist(), strict=True)]
    ends = [b" #%s\n" % comment for comment in model.comments or [b""] * len(starts)]
    row = 0
    while row < len(starts):
        end = bisect_right(indptr, indptr[row] + ENTRIES_A_PIECE) - 1
        if end > row:
            entries = format_entries(indptr[row : end + 1], ids, values)
            yield b"".join(chain(*zip(starts[row:end], entries, ends[row:end], strict=True)))
        else:
            yield starts[row]
            for at in range(indptr[row], indptr[row + 1], ENTRIES_A_PIECE):
                cuts = array("q", [at, min(at + ENTRIES_A_PIECE, indptr[row + 1])])
                yield from format_entries(cuts, ids, values)
            yield ends[row]
        row = max(end, row + 1)
