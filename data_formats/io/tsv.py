"""Names as fields of tab-separated lines, and on a terminal. They stay text in both."""

import re

# A spreadsheet would take these for a formula, and a CSV reader for a quotation.
ACTIVE = re.compile(r'(?![-+][0-9]+$) *[-+=@"]')


def printable(text: str) -> str:
    """Spell out control characters, as Python does."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def field(text: str) -> str:
    """A backslash starts one of Python's escapes, or else stands before a plain character."""
    return "\\" * bool(ACTIVE.match(text)) + printable(text.replace("\\", "\\\\"))
