"""What stands between the trees of a treebank: comments, markup, and names of sentences."""

import re
from collections.abc import Callable

# A comment, the Penn Treebank's heading, or SGML. A mark that a closing bracket follows is the
# word of a tree that was broken into lines.
LINE = rb"(?:[#;]|%%|//|\*x\*)(?![ \t]*\)).*|</?[A-Za-z].*>[ \t]*$"
NAME = rb"[^\s()]+\t(?=\((?:[^\s()]+[ \t]*| *)\()"
BLOCK = rb"/~?\*(?s:.*?)(?:\*~?/|(\Z))"
COMMENT = re.compile(rb"^[ \t]*(?![ \t(])(?:%s|%s|%s)" % (LINE, NAME, BLOCK), re.MULTILINE)
BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


def blanker() -> Callable[[bytes], bytes]:
    """Return what turns the comments of a file's chunks into spaces, if given each in turn."""
    opening = b""

    def blank(match: re.Match[bytes]) -> bytes:
        nonlocal opening
        opening = b"" if match[1] is None else b"/* "
        return match[0].translate(BLANKS)

    def without_comments(text: bytes) -> bytes:
        n_carried = len(opening)
        return COMMENT.sub(blank, opening + text)[n_carried:]

    return without_comments
