"""Making the same problem on a worker."""

import hashlib
import json
import os
import pickle
import sys
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from svmstruct_py import registry
from svmstruct_py.core.automatic import Automatic
from svmstruct_py.core.errors import HookError, InputError
from svmstruct_py.core.model import STATE
from svmstruct_py.core.problem import BatchProblem, is_builtin
from svmstruct_py.core.saving import split_state

SAME_FILES = "Every worker needs the same file at the same path, as on a shared disk."


@dataclass(frozen=True)
class Recipe:
    """`spec` is as for --problem, or a pickled class. `files` are digests, by path."""

    name: str
    spec: str | bytes
    code: str | None
    settings: dict[str, Any]
    files: dict[str, str | None]
    is_inferred: bool = False

    @classmethod
    def of(cls, problem: BatchProblem, is_trained: bool = False) -> "Recipe":
        """A trained problem has no more need of the files that its options name."""
        kind, settings = type(problem.origin), dict(problem.settings)
        files = {}
        for option in problem.options:
            if option.path and not is_trained and (path := settings[option.name]):
                settings[option.name] = path = os.path.abspath(path)
                files[path] = _digest(path)
        if is_builtin(kind):
            return cls(kind.name, kind.name, None, settings, files, problem.is_inferred)
        if registry.is_from_file(kind):
            path = os.path.abspath(_file_of(kind))
            files[path] = _digest(path)
            return cls(kind.name, f"{path}:{kind.__name__}", files[path], settings, files)
        import cloudpickle

        # A class that no module holds is sent whole, and any other by its name.
        is_named = kind.__module__ != "__main__" and "<locals>" not in kind.__qualname__
        code = _digest(_file_of(kind)) if is_named else None
        return cls(kind.name, cloudpickle.dumps(kind), code, settings, files)

    def create(self) -> BatchProblem:
        for path, digest in self.files.items():
            if (found := _digest(path)) != digest:
                fault = "a worker has another version of it." if found else "a worker lacks it."
                raise InputError(fault, path, hint=SAME_FILES)
        try:
            kind = _load(self.spec, self.code)
        except (ImportError, AttributeError) as error:
            raise HookError(f"a worker cannot import the plug-in {self.name}: {error}.") from None
        if self.code and _digest(_file_of(kind)) != self.code:
            raise HookError(f"a worker has another version of the plug-in {self.name}.")
        problem = registry.create(kind, self.settings)
        problem.is_inferred = self.is_inferred
        return problem


@dataclass(frozen=True)
class Learned:
    """What a problem learned from its examples, in the form that a model keeps."""

    size_psi: int
    plain: str
    arrays: dict[str, Any]
    chosen: dict[str, Any]

    @classmethod
    def of(cls, problem: BatchProblem) -> "Learned":
        plain, arrays = split_state(problem.get_state())
        names = [option.name for option in problem.options if isinstance(option, Automatic)]
        chosen = {name: problem.settings[name] for name in names}
        return cls(int(problem.size_psi), json.dumps(plain), arrays, chosen)

    def restore(self, problem: BatchProblem) -> None:
        problem.size_psi = self.size_psi
        problem.settings |= self.chosen
        arrays = {name.removeprefix(STATE): array for name, array in self.arrays.items()}
        problem.set_state(json.loads(self.plain) | arrays)


@lru_cache(maxsize=8)
def _load(spec: str | bytes, _code: str | None) -> registry.ProblemClass:
    return registry.find_problem(pickle.loads(spec) if isinstance(spec, bytes) else spec)


def _file_of(kind: type) -> str:
    return getattr(sys.modules.get(kind.__module__), "__file__", None) or ""


def _digest(path: str) -> str | None:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return None
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
