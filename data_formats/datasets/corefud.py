"""CorefUD: CoNLL-U whose last column marks the mentions, as in Entity=(e1-person-2 and Entity=e1).

It is CoNLL-U to any other problem, so it has no line among the formats.
"""

import re
import zlib
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from svmstruct_py.data_formats.datasets.documents import (
    MARK,
    Document,
    Mark,
    Span,
    mentions_of,
    pair_marks,
    writable,
)
from svmstruct_py.data_formats.datasets.sample import Sample
from svmstruct_py.data_formats.errors import counted, quote
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.source import Source

NEW_DOCUMENT = re.compile(r"\s*#\s*newdoc\b(?:\s*id\s*=)?(.*)")
FIELD_NAMES = re.compile(r"\s*#\s*global\.Entity\s*=\s*(\S+)")
ENTITY = re.compile(r"(?<=[\t|])Entity=([^|\t]*)")
# These name clusters by the ids that a prediction replaces.
LINKS = ("Bridge=", "SplitAnte=", "Split=")
MAX_WORDS = 1 << 24
MARK_FORMS = "A mention is Entity=(e1) on one word, or Entity=(e1 and Entity=e1) around more."


@dataclass(frozen=True)
class Annotated(Document):
    """`owners` has every mark with its mention. `id_field` is where an opening has its id."""

    owners: list[tuple[Mark, Span]]
    id_field: int


def has_only_mentions(sample: Sample) -> bool:
    """Say whether a CoNLL-U file marks mentions, and has no parts of speech to learn."""
    return sample.mostly(r"([^\t]*\t){3}_\t") and any(map(ENTITY.search, sample.data))


def is_prediction(sample: Sample) -> bool:
    return any(re.search(r"[\t|]Entity=[^|]*\be[0-9a-f]{8}x\d", line) for line in sample.data)


def example_starts() -> boundaries.Finder:
    return boundaries.headings(NEW_DOCUMENT)


def read_file(source: Source, labelled: bool) -> Iterator[Document]:
    """A document ends where the next starts, or with its file."""
    lines: list[str] = []
    first_line, id_field, n_words = 1, 0, 0
    file_of = partial(bisect_right, source._file_starts)
    for number, line in source.lines():
        is_next_file = file_of(number) != file_of(first_line)
        if n_words and (is_next_file or NEW_DOCUMENT.match(line)):
            yield _parse(source, first_line, lines, id_field, labelled)
            lines, first_line, n_words = [], number, 0
        lines.append(line)
        if names := FIELD_NAMES.match(line):
            fields = names[1].split("-")
            id_field = next((at for at, name in enumerate(fields) if name in ("eid", "GRP")), 0)
        if (n_words := n_words + line.lstrip()[:1].isdigit()) > MAX_WORDS:
            message = f"the document is beyond the limit of {MAX_WORDS:,} words."
            raise source.error(first_line, message, "Start each document with # newdoc.")
    if n_words:
        yield _parse(source, first_line, lines, id_field, labelled)


def format_document(document: Annotated, clusters: Sequence[int]) -> bytes:
    """Return the document's text with other ids in its marks, which no other document has."""
    numbers = dict(zip(document.mentions, writable(document.mentions, clusters), strict=True))
    stem = f"e{zlib.crc32(' '.join([document.name, *document.words]).encode()):08x}x"
    renamed: dict[int, list[str]] = {}
    for mark, span in sorted(document.owners, key=lambda each: each[0].match.start()):
        opens, fields = mark.match[1] is not None, _fields(mark.match)
        at = min(document.id_field, len(fields) - 1)
        fields[at] = f"{stem}{numbers[span]}" + "".join(fields[at].partition("[")[1:])
        text = "(" * opens + "-".join(fields) + (mark.match[2] if opens else ")")
        renamed.setdefault(document.places[mark.word], []).append(text)
    lines = list(document.lines)
    for place in document.places:
        fields = lines[place].rstrip().split("\t")
        if place in renamed or any(link in fields[9] for link in LINKS):
            entity = "Entity=" + "".join(renamed.get(place, ()))
            items = (entity if x.startswith("Entity=") else x for x in fields[9].split("|"))
            fields[9] = "|".join(x for x in items if not x.startswith(LINKS)) or "_"
            lines[place] = "\t".join(fields)
    return "\n".join([*lines, *[""] * bool(lines[-1].strip()), ""]).encode()


def _fields(match: re.Match[str]) -> list[str]:
    return (match[3] if match[1] is None else match[1]).split("-")


def _parse(
    source: Source, first_line: int, lines: list[str], id_field: int, labelled: bool
) -> Annotated:
    """Empty nodes count as words, since dropped pronouns are mentions."""
    places: list[int] = []
    words: list[str] = []
    sentences, marks, is_new = [], [], True
    for place, line in enumerate(lines):
        fields, number = line.strip().split("\t"), first_line + place
        is_new |= not fields[0]
        if not fields[0] or fields[0].startswith("#") or re.fullmatch(r"\d+-\d+", fields[0]):
            continue
        if len(fields) < 10:
            message = f"the line has {counted(len(fields), 'column')}, and CoNLL-U has 10."
            raise source.error(number, message, "Its columns are parted by tabs.")
        sentences += [len(words)] * is_new
        for text in ENTITY.findall(f"\t{fields[9]}"):
            if MARK.sub("", text) or not text:
                raise source.error(number, f"{quote(text)} is not a coreference mark.", MARK_FORMS)
            for match in MARK.finditer(text):
                own = _fields(match)
                if not (key := own[min(id_field, len(own) - 1)]) and labelled:
                    raise source.error(number, f"{quote(text)} lacks a cluster's id.", MARK_FORMS)
                marks.append(Mark(len(words), number, match, key))
        places.append(place)
        words.append(fields[1])
        is_new = False
    pairs, owners = _first_parts(source, list(pair_marks(source.name, marks)))
    name = next((found[1].strip() for found in map(NEW_DOCUMENT.match, lines) if found), "")
    whole = source.name, name, first_line, lines, places, words, sentences
    return Annotated(*whole, *mentions_of(pairs), owners, id_field)


def _first_parts(
    source: Source, pairs: list[tuple[Mark, Mark]]
) -> tuple[list[tuple[Mark, Mark]], list[tuple[Mark, Span]]]:
    """Return the pairs less later parts of mentions, such as e1[2/2], and each mark's mention."""
    kept, owners = [], dict[Mark, Span]()
    begun: dict[str, Span] = {}
    for opening, closing in pairs:
        cluster, _, part = opening.key.partition("[")
        span = opening.word, closing.word + 1
        if not part or part.startswith("1/"):
            kept.append((opening._replace(key=cluster), closing))
            begun |= {cluster: span} if part else {}
        elif cluster in begun:
            span = begun[cluster]
        else:
            raise source.error(opening.line, f"{quote(opening.key)} has no first part.")
        owners |= {opening: span, closing: span}
    return kept, list(owners.items())
