"""The vertical format of corpus tools: columns of tokens, between lines that are XML tags."""

import re

# What follows a tag's name. No tab, and nothing after the tag: such a line has a label.
REST = rb"""(?: (?:"[^"\t\n]*"|='[^'\t\n]*'|(?!=')[^<>"\t\n])*)?[/?]?>[ \t]*$"""
SENTENCE = rb"(?:s|S|sentence)"
SENTENCE_START = rb"[ \t]*<" + SENTENCE + REST
SENTENCE_MARK = re.compile(rb"^[ \t]*</?" + SENTENCE + REST, re.MULTILINE)
UP_TO_LAST_END = re.compile(rb"(?:.*\n)?[ \t]*</%s>[ \t]*\n" % SENTENCE, re.DOTALL)
TAG = re.compile(rb"^[ \t]*<(?:!--.*-->[ \t]*$|[/?!]?[A-Za-z][\w:.-]*%s)" % REST, re.MULTILINE)
# It is a comment wherever it stands.
STAND_IN = b"# xml = tag"


def has_markup(head: bytes) -> bool:
    """Say whether a line is <s> or </s>. Among words with no labels, it might be one of them."""
    return bool(SENTENCE_MARK.search(head))


def as_conll(text: bytes) -> bytes:
    """Each line keeps its number. Other tags, such as <g/>, may stand within a sentence."""
    return TAG.sub(STAND_IN, SENTENCE_MARK.sub(b"", text))
