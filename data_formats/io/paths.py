"""The files that a folder or a pattern names."""

import glob
import os

from svmstruct_py.data_formats.errors import InputError


def files_in(folder: str) -> list[str]:
    """Links are followed, but to no folder twice, nor to one that holds this one."""
    found, roots, seen = [], [folder], set[str]()
    inside = os.path.join(os.path.realpath(folder), "")
    for root in roots:
        for parent, folders, names in os.walk(root):
            real = os.path.join(os.path.realpath(parent), "")
            if real in seen or (seen and inside.startswith(real)):
                folders.clear()
                continue
            seen.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            roots += filter(os.path.islink, (os.path.join(parent, name) for name in folders))
            found += [os.path.join(parent, name) for name in names if not name.startswith(".")]
    return sorted(found)


def is_pattern(path: str) -> bool:
    """A file that exists is itself, whatever characters its name has."""
    return glob.escape(path) != path and not os.path.lexists(path)


def names_several(path: str) -> bool:
    return os.path.isdir(path) or is_pattern(path)


def list_files(path: str) -> list[str]:
    """Return a folder's files, a pattern's, or the one file, in the order of their names."""
    if not names_several(path):
        return [path]
    matches = [path] if os.path.isdir(path) else sorted(glob.glob(path, recursive=True))
    nested = (files_in(each) if os.path.isdir(each) else [each] for each in matches)
    if not (files := sorted({file for each in nested for file in each})):
        empty = "the folder has no files." if os.path.isdir(path) else "no file matches."
        raise InputError(empty, path)
    return files
