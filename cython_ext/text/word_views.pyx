"""What a template can see of a word. Models depend on these, so none may change."""

import numpy as np


cdef str shape_of(str word):
    """Write capitals as A, other cased letters as a, caseless ones as x and digits as 0.

    Other characters stay, and a run of one kind is written once: "McCoy-2" is "AaAa-0".
    """
    cdef list kinds = []
    cdef Py_UCS4 character, kind, previous = 0
    for character in word:
        if character.isupper():
            kind = "A"
        elif character.islower():
            kind = "a"
        elif character.isalpha():
            kind = "x"
        elif character.isdigit():
            kind = "0"
        else:
            kind = character
        if kind != previous:
            kinds.append(kind)
        previous = kind
    return "".join(kinds)


def apply_view(list words not None, str view not None, Py_ssize_t length):
    """Return each word's view. Affixes are lower-cased, and `length` characters at most."""
    cdef str word
    if view == "x":
        return words
    if view == "lower":
        return [word.lower() for word in words]
    if view == "shape":
        return [shape_of(word) for word in words]
    if view == "prefix":
        return [word[:length].lower() for word in words]
    if view == "suffix":
        return [word[max(len(word) - length, 0):].lower() for word in words]
    raise ValueError(f"no view named {view}")


def number_strings(list strings not None, dict numbers not None, bint grow):
    """Look strings up in `numbers`. A new one is added if `grow`, and is -1 otherwise."""
    if grow:
        return np.array([numbers.setdefault(string, len(numbers)) for string in strings], np.int32)
    return np.array([numbers.get(string, -1) for string in strings], np.int32)
