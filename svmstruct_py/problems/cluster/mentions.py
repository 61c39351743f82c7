"""What the built-in features know of a mention, from the words alone."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from svmstruct_py.data_formats.datasets.documents import Span
from svmstruct_py.problems.cluster import english

LONGEST = 6
# Words after a name within which a pronoun hints at its gender.
HINT_REACH = 25
GENDERS = ("he", "she")


class Mention(NamedTuple):
    kind: str  # pronoun, name or noun
    form: str  # a pronoun's nominative, or else name or the kind of determiner
    agreement: str  # the pronoun that would stand for it, as far as is known
    head: str
    first: str
    before: str
    after: str
    length: str
    quoted: str
    seen: str  # whether an earlier mention has its text, or its head
    text: str
    content: frozenset[str]
    sentence: int
    voice: int  # counts the changes into and out of quotations, so it is odd inside one


def describe(
    words: Sequence[str], sentences: Sequence[int], spans: Sequence[Span]
) -> list[Mention]:
    """`sentences` has their starts. A text given as one sentence is cut at its full stops."""
    words = [unicodedata.normalize("NFC", word) for word in words]
    lower = [word.lower() for word in words]
    starts = {*sentences, 0}
    if len(starts) == 1:
        starts.update(k + 1 for k, word in enumerate(words) if word in english.SENTENCE_ENDS)
    sentence_of = list(accumulate(int(k in starts) for k in range(len(words))))
    voices, common = _voices(words), set(words)
    mentions: list[Mention] = []
    texts: set[str] = set()
    heads: set[str] = set()
    for start, end in spans:
        at, own = _head(lower, start, end), lower[start:end]
        head, text = lower[at], " ".join(own)
        # A capital says little at the start of a sentence, if the word also occurs without one.
        is_name = words[at][:1].isupper() and not (at in starts and head in common)
        if text in english.PRONOUNS:
            kind, form, agreement = "pronoun", english.PRONOUNS[text], english.PRONOUNS[text]
        else:
            kind, form = "noun", english.DETERMINERS.get(own[0], "bare")
            kind, form = ("name", "name") if is_name else (kind, form)
            agreement = _agreement(lower[start : at + 1], is_name)
        content = (word for word in lower[start : at + 1] if word[:1].isalnum())
        mentions.append(
            Mention(
                kind,
                form,
                agreement,
                head,
                own[0],
                lower[start - 1] if start not in starts else "",
                lower[end] if end < len(words) else "",
                str(min(end - start, LONGEST)),
                str(voices[start] % 2),
                "text" if text in texts else "head" if head in heads else "",
                text,
                frozenset(filter(_is_content, content)),
                sentence_of[start],
                voices[start],
            )
        )
        texts.add(text)
        heads.add(head)
    return _with_hinted_genders(mentions, spans)


def _head(lower: Sequence[str], start: int, end: int) -> int:
    at = next((k for k in range(start + 1, end) if lower[k] in english.AFTER_HEAD), end) - 1
    while at > start and not lower[at][:1].isalnum():
        at -= 1
    return at


def _is_content(word: str) -> bool:
    return not (word in english.DETERMINERS or word.rstrip(".") in english.TITLES)


def _agreement(up_to_head: Sequence[str], is_name: bool) -> str:
    head = up_to_head[-1]
    if english.CONJUNCTIONS.intersection(up_to_head):
        return "they"
    if head in english.NOUNS:
        return english.NOUNS[head]
    if is_name:
        titles = (english.TITLES.get(word.rstrip(".")) for word in reversed(up_to_head))
        return next(filter(None, titles), "name")
    return "they" if head.endswith("s") and not head.endswith("ss") else "noun"


def _voices(words: Sequence[str]) -> list[int]:
    voices, voice, closing = [], 0, english.CLOSING_QUOTES
    for word in words:
        if voice % 2 and word in closing:
            voice += 1
        elif not voice % 2 and (word in english.OPENING_QUOTES or word == '"'):
            voice += 1
            closing = frozenset("’") if word == "‘" else english.CLOSING_QUOTES | {'"'}
        voices.append(voice)
    return voices


def _with_hinted_genders(mentions: list[Mention], spans: Sequence[Span]) -> list[Mention]:
    """Give a name with no title the gender of most of the pronouns that come next after it."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    name, name_end = None, 0
    for mention, (start, end) in zip(mentions, spans, strict=True):
        if mention.kind == "name":
            name, name_end = mention.text, end
        elif name and mention.form in GENDERS and start - name_end < HINT_REACH:
            votes[name][mention.form] += 1
    for k, mention in enumerate(mentions):
        if mention.agreement == "name":
            he, she = (votes[mention.text][gender] for gender in GENDERS)
            if he != she:
                mentions[k] = mention._replace(agreement="he?" if he > she else "she?")
    return mentions
