"""Writing each sequence of a batch once for each of its best labellings."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from svmstruct_py.core.labels import Labels
from svmstruct_py.data_formats.datasets.n_best import HEADING
from svmstruct_py.data_formats.datasets.tokens import Predicted
from svmstruct_py.data_formats.datasets.vertical import SENTENCE_MARK
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.problems.sequence.files import Batch
from svmstruct_py.problems.sequence.layout import Layout
from svmstruct_py.problems.sequence.tagger import Paths

CONFIDENCE = "%.6g"
# No input holds a NUL, so these can mark where a label, a confidence and a rank go.
LABEL_MARK, CONFIDENCE_MARK, RANK_MARK = "\0l", "\0c", "\0r"
# In CoNLL-U an id occurs once, and so does the start of a document or a paragraph.
SENTENCE_ID = re.compile(r"^(#[ \t]*sent_id\b.*)$", re.MULTILINE)
OPENING = re.compile(r"^#[ \t]*new(doc|par)\b.*\n", re.MULTILINE)
# A line that is not blank, with the lines up to the next break; or a break that is not blank.
BREAK = rf"-DOCSTART-\s|{SENTENCE_MARK.pattern.decode()}"
BLOCK = re.compile(rf"^(?:(?!{BREAK}).+\n)+|^.+\n", re.MULTILINE | re.ASCII)
CHARACTERS_A_PIECE = 1 << 20


def format_lists(
    batch: Batch, lists: Iterable[Paths], labels: Labels, confidence: bool, layout: Layout
) -> Iterator[bytes]:
    if batch.render_lists:
        yield from batch.render_lists(_scored(paths, labels) for paths in lists)
        return
    conllu = layout.format == "conllu"
    names, lists = np.array(list(map(str, labels.names)), object), iter(lists)
    pieces, size = [], 0
    for block in _blocks(batch, confidence, layout):
        if LABEL_MARK not in block:
            pieces.append(block + "\n")
            continue
        form = block.replace("%", "%%").replace(LABEL_MARK, "%s")
        form, found = HEADING + form.replace(CONFIDENCE_MARK, CONFIDENCE) + "\n", next(lists)
        later = OPENING.sub("", SENTENCE_ID.sub(rf"\1.rank{RANK_MARK}", form)) if conllu else form
        fields = names[found.codes]
        if found.confidences is not None:
            fields = np.stack([fields, found.confidences], axis=2).reshape(len(fields), -1)
        for rank, score in enumerate(found.scores.tolist()):
            own = later.replace(RANK_MARK, str(rank + 1)) if rank else form
            pieces.append(own % (rank + 1, score, *fields[rank]))
            if (size := size + len(form)) > CHARACTERS_A_PIECE:
                yield "".join(pieces).encode()
                pieces, size = [], 0
    yield "".join(pieces).encode()


def _scored(paths: Paths, labels: Labels) -> Iterator[tuple[Predicted, float]]:
    for rank, score in enumerate(paths.scores.tolist()):
        margins = paths.confidences
        notes = None if margins is None else [CONFIDENCE % each for each in margins[rank].tolist()]
        yield Predicted(labels.decode(paths.codes[rank]), None, notes), score


def _blocks(batch: Batch, confidence: bool, layout: Layout) -> list[str]:
    """Return the predictions with marks for labels, cut into sequences and what lies between."""
    n = len(batch.tokens)
    notes = [CONFIDENCE_MARK] * n if confidence else None
    text = batch.render(Coded(np.zeros(n, np.int32), [LABEL_MARK]), None, notes).decode()
    if batch.by_line:
        return re.findall(r".+\n", text)
    if layout.format != "svmhmm":
        return BLOCK.findall(text)
    line = text[: text.find("\n") + 1]
    return [line * (end - first) for first, end in pairwise(batch.starts.tolist())]
