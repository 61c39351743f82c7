"""Where a text may be cut without parting an example, found without parsing it.

A finder is given each chunk in turn, and yields the offsets of the lines that start an example.
"""

import re
from collections.abc import Callable, Iterator

Finder = Callable[[bytes], Iterator[int]]

DATA_LINE = re.compile(rb"^[ \t\v\f]*[^\s#][^\n#]*", re.MULTILINE)
FULL_LINE = re.compile(rb"^[ \t\v\f]*(?!# )\S", re.MULTILINE)
QID = re.compile(rb"(?:^|\s)qid:([-+]?\d{1,30})")
PARAGRAPH = re.compile(rb"(?:^[ \t\v\f]*\S.*\n)+", re.MULTILINE)
WORD_LINE = re.compile(rb"^[ \t\v\f]*(?!-DOCSTART-)[^\s#]", re.MULTILINE)
TITLE = re.compile(rb"^[ \t\v\f]*>", re.MULTILINE)


def lines() -> Finder:
    return lambda text: (match.start() for match in DATA_LINE.finditer(text))


def headings(heading: re.Pattern[str] | None) -> Finder:
    """An example starts at each line that `heading` matches. With None, the text is one."""
    pattern = heading.pattern.replace(r"\s", r"[^\S\n]") if heading else "(?!)"
    compiled = re.compile(f"^(?:{pattern})".encode(), re.MULTILINE)
    return lambda text: (match.start() for match in compiled.finditer(text))


def full_lines() -> Finder:
    """Also those that start with #, unless a space follows it."""
    return lambda text: (match.start() for match in FULL_LINE.finditer(text))


def paragraphs() -> Finder:
    is_open = False

    def find(text: bytes) -> Iterator[int]:
        nonlocal is_open
        end = -1
        for match in PARAGRAPH.finditer(text):
            start, end = match.span()
            if start or not is_open:
                is_open = bool(WORD_LINE.search(text, start, end))
                yield from [start] * is_open
        is_open &= end == len(text)

    return find


def qid_runs() -> Finder:
    last: int | None = None
    has_begun = False

    def find(text: bytes) -> Iterator[int]:
        nonlocal last, has_begun
        for line in DATA_LINE.finditer(text):
            qid = int(match[1]) if (match := QID.search(line[0])) else last
            if qid != last or not has_begun:
                yield line.start()
            last, has_begun = qid, True

    return find


def record_pairs() -> Finder:
    n_titles = 0

    def find(text: bytes) -> Iterator[int]:
        nonlocal n_titles
        for match in TITLE.finditer(text):
            if n_titles % 2 == 0:
                yield match.start()
            n_titles += 1

    return find
