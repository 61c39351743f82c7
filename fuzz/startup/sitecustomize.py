"""Makes each Python process, the tests' children too, import the sanitized compiled modules."""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder


class SanitizedFinder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("svmstruct_py.cython_ext."):
            return None
        return PathFinder.find_spec(name, [os.environ["SVMSTRUCT_SANITIZED"]])


sys.meta_path.insert(0, SanitizedFinder)
