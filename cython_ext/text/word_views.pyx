"""What a template can see of a word. Models depend on these, so none may change."""

from libc.stdint cimport int64_t

from svmstruct_py.cython_ext.base import lazy_numpy as np

cdef enum:
    AS_WRITTEN, LOWER, SHAPE, PREFIX, SUFFIX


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


cdef int64_t view_number(str view) except -1:
    return ("x", "lower", "shape", "prefix", "suffix").index(view)


cdef str view_of(str word, int64_t view, Py_ssize_t length):
    """Affixes are lower-cased, and `length` characters at most."""
    if view == AS_WRITTEN:
        return word
    if view == SHAPE:
        return shape_of(word)
    if view == PREFIX:
        word = word[:length]
    elif view == SUFFIX:
        word = word[max(len(word) - length, 0):]
    return word.lower()


def apply_view(list words not None, str view not None, Py_ssize_t length):
    cdef int64_t number = view_number(view)
    return [view_of(word, number, length) for word in words]


def number_strings(list strings not None, dict numbers not None, bint grow):
    """Look strings up in `numbers`. A new one is added if `grow`, and is -1 otherwise."""
    if grow:
        return np.array([numbers.setdefault(string, len(numbers)) for string in strings], np.int32)
    return np.array([numbers.get(string, -1) for string in strings], np.int32)
