"""Makes each Python process, the tests' children too, import the sanitized compiled modules."""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder


class SanitizedFinder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("svmstruct_py.cython_ext."):
            return None
        folder = os.path.join(os.environ["SVMSTRUCT_SANITIZED"], *name.split(".")[2:-1])
        found = PathFinder.find_spec(name, [folder])
        return found if found and found.loader else None  # a folder has no loader


sys.meta_path.insert(0, SanitizedFinder)
