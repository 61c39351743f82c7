"""Cutting raw text into tokens, in any script.

A token is a run of letters and digits, or any one other character. Marks stay with their base, and
an emoji stays whole. Scripts whose words no spaces part are cut by character. So is Korean, which
writes particles onto names.
"""

import re
import unicodedata

# A model stores this. Any change to the cuts needs a new name, and must keep the old cuts too.
NAME = "unicode-1"

BY_CHARACTER = (
    *("CJK ", "IDEOGRAPHIC ", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA", "BOPOMOFO", "YI "),
    *("HANGUL SYLLABLE", "HANGUL CHOSEONG", "THAI CHARACTER", "LAO ", "KHMER ", "MYANMAR "),
    *("TIBETAN ", "TAI ", "NEW TAI ", "JAVANESE ", "BALINESE "),
)
EXTENDING = ("EMOJI MODIFIER", "HANGUL JUNGSEONG", "HANGUL JONGSEONG")
# Over the characters' classes: space, letter, mark, joiner, flag's half, symbol and character.
TOKEN = re.compile(r"l[lmj]*|(?:ff|[fs])(?:m|js?)*|[cmj][mj]*")


class _Classes(dict[int, str]):
    def __missing__(self, point: int) -> str:
        character = chr(point)
        category, name = unicodedata.category(character), unicodedata.name(character, "")
        if character.isspace() or character in "\u200b\ufeff":
            found = " "
        elif character == "\u200d":
            found = "j"
        elif category[0] == "M" or category == "Cf" or name.startswith(EXTENDING):
            found = "m"
        elif name.startswith(BY_CHARACTER):
            found = "c"
        elif category[0] in "LN":
            found = "l"
        else:
            found = "f" if name.startswith("REGIONAL INDICATOR") else "s"
        self[point] = found
        return found


_classes = _Classes()


def token_offsets(text: str) -> list[tuple[int, int]]:
    """Return where each token starts and ends, in code points."""
    return [match.span() for match in TOKEN.finditer(text.translate(_classes))]
