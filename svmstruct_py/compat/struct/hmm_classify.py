"""svm_hmm_classify"""

import os
from array import array
from collections import Counter, namedtuple
from collections.abc import Iterable, Iterator
from itertools import compress, count, pairwise
from operator import ne

from svmstruct_py.compat import classifier
from svmstruct_py.compat.program import Call, Flag, Program, whole
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.inference.chain.oracle import Chains
from svmstruct_py.cython_ext.text.scan_svmlight import Scanned, count_lines
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.io.output import write_file
from svmstruct_py.data_formats.io.source import Chunk, Source
from svmstruct_py.data_formats.io.streams import BLOCK_BYTES
from svmstruct_py.problems.text_models.linear import HmmLayout

COUNTS = " {} examples, {} tokens, {} features, {} classes... "
BEAM = {"--b": Flag(whole, 0, "the width of the beam; 0 is exact", low=0)}


class Batch(namedtuple("Batch", "lines labels starts n_sequences")):
    """The sequences are the first `n_sequences` runs of one qid, which `starts` marks."""

    lines: Scanned
    labels: list[float]
    starts: "array[int]"
    n_sequences: int


def classify(call: Call) -> None:
    text = classifier.read_model(call, "sequence")
    layout, (features, w) = HmmLayout.of(text.header), classifier.linear_weights(call, text)
    beam, tags = min(call["--b"], 2**62), [b"%d\n" % (k + 1) for k in range(layout.n_tags)]
    totals, highest = Counter[str](), [0, 0]  # feature and tag

    def tag(batch: Batch) -> tuple[Batch, "array[int]"]:
        _require_lattice(layout, beam, batch.starts)
        nodes = classifier.rows_of(batch.lines, features[0])
        edges = classifier.rows_of(batch.lines, features[1]) if layout.emissions else None
        starts, codes = batch.starts, array("i", [0]) * len(batch.labels)
        chains = Chains(nodes, edges, starts, layout.n_tags, layout.transitions, beam)
        chains.predict(w, 0, batch.n_sequences, codes, None)
        return batch, codes[: starts[batch.n_sequences]]

    def predictions(tagged: Iterable[tuple[Batch, "array[int]"]]) -> Iterator[bytes]:
        for (lines, labels, starts, n), codes in tagged:
            wrong = [code + 1 != int(label) for code, label in zip(codes, labels, strict=False)]
            errors = [sum(wrong[start:end]) for start, end in pairwise(starts[: n + 1])]
            totals.update(n=n, tokens=len(codes), wrong=n - errors.count(0), errors=sum(errors))
            highest[:] = max(highest[0], lines.highest_id), max(highest[1], int(max(labels)))
            yield b"".join([tags[code] for code in codes])

    test, _, output = call.files
    batches = _batches(Source(test))
    if os.path.isfile(test) and os.path.getsize(test) <= BLOCK_BYTES:
        write_file(output, predictions(map(tag, batches)))
    else:
        with Pool() as pool:
            write_file(output, predictions(pool.map(tag, batches)))
    classifier.say_opening(call, COUNTS.format(totals["n"], totals["tokens"], *highest))
    classifier.say_losses(call, totals["errors"], totals["wrong"], totals["n"])
    call.say(f"Average loss per token: {totals['errors'] / max(totals['tokens'], 1):.4f}", level=0)


def _batches(source: Source) -> Iterator[Batch]:
    """A batch's last sequence may go on, so its text also opens the next batch."""
    held, fresh = Chunk(b"", 1), bytearray()
    for chunk in source.chunks():
        fresh += chunk.text
        if len(fresh) < len(held.text):  # so that a long sequence is scanned a few times only
            continue
        held, fresh = Chunk(held.text + fresh, held.first_line), bytearray()
        if (batch := _batch(source, held, n_open=1)).n_sequences > 0:
            yield batch
            number = batch.lines.numbers[batch.starts[-2]]
            n_lines = chunk.first_line + count_lines(chunk.text) - number
            held = Chunk(b"\n".join(held.text.rsplit(b"\n", n_lines + 1)[1:]), number)
    if (batch := _batch(source, Chunk(held.text + fresh, held.first_line), n_open=0)).labels:
        yield batch


def _batch(source: Source, chunk: Chunk, n_open: int) -> Batch:
    lines, labels = classifier.read_test(source, chunk)
    changes = compress(count(1), map(ne, lines.qids, lines.qids[1:]))
    starts = array("q", [0, *changes, len(lines)])
    return Batch(lines, labels, starts, len(starts) - 1 - n_open)


def _require_lattice(layout: HmmLayout, beam: int, starts: Iterable[int]) -> None:
    length, n = max(end - start for start, end in pairwise(starts)), layout.n_tags
    n_states = n ** max(layout.transitions, 1)
    per_token = n + n * n * layout.emissions + (4 * min(beam, n_states) if beam else n_states)
    what = f"searching a sequence of {counted(length, 'token')}"
    require_memory(length * per_token, what, "Use --b, lower --t, or split the sequence.")


svm_hmm_classify = Program(
    classify, "Writes each token's tag.", classifier.FILES, classifier.STRUCT_FLAGS | BEAM
)
