"""Finding problems and learners by name. A new one is one more line here."""

import logging
import os
import sys
from collections.abc import Iterable
from importlib import import_module
from types import ModuleType
from typing import Any

from svmstruct_py.core.errors import HookError, Message, UsageError
from svmstruct_py.core.learner import Learner, LearnerClass
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import BatchProblem, ProblemBase
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.plugins.hooks import blaming
from svmstruct_py.plugins.problem import Problem
from svmstruct_py.problems.detection import (
    infer_problem,
    problem_of_predictions,
    settings_of_predictions,
)

log = logging.getLogger(__name__)

ProblemClass = type[ProblemBase]
ProblemSpec = str | os.PathLike[str] | ProblemClass
LearnerSpec = str | LearnerClass

PROBLEMS = {
    "align": "svmstruct_py.problems.align:AlignProblem",
    "bags": "svmstruct_py.problems.bags:BagsProblem",
    "binary": "svmstruct_py.problems.binary:BinaryProblem",
    "cluster": "svmstruct_py.problems.cluster:ClusterProblem",
    "dependency": "svmstruct_py.problems.dependency:DependencyProblem",
    "graph": "svmstruct_py.problems.graph:GraphProblem",
    "multiclass": "svmstruct_py.problems.multiclass:MulticlassProblem",
    "multilabel": "svmstruct_py.problems.multilabel:MultilabelProblem",
    "parse": "svmstruct_py.problems.parse:ParseProblem",
    "rank": "svmstruct_py.problems.rank:RankProblem",
    "regression": "svmstruct_py.problems.regression:RegressionProblem",
    "sequence": "svmstruct_py.problems.sequence:SequenceProblem",
}
# It has the commonest options, and other problems import much of it.
FIRST_PROBLEM = "sequence"
LEARNERS = {
    "svm": "svmstruct_py.learners.svm.learner:Svm",
    "crf": "svmstruct_py.learners.crf.learner:Crf",
    "perceptron": "svmstruct_py.learners.perceptron:Perceptron",
    "generative": "svmstruct_py.learners.generative:Generative",
}
ENTRY_POINTS, LEARNER_ENTRY_POINTS = "svmstruct_py.problems", "svmstruct_py.learners"
# The attribute with the real path, in the module of a plug-in that was given by its path.
LOADED = "__svmstruct_plugin__"


def load_entry(entry: str) -> Any:
    module, _, name = entry.partition(":")
    return getattr(import_module(module), name)


def builtin_problems() -> list[ProblemClass]:
    return [load_entry(entry) for entry in PROBLEMS.values()]


def problems_with(names: Iterable[str]) -> list[ProblemClass]:
    """Return enough built-in problems to have these options, or all. They are slow to import."""
    found: list[ProblemClass] = []
    missing = set(names)
    for name in dict.fromkeys([FIRST_PROBLEM, *PROBLEMS]):
        if missing:
            found.append(load_entry(PROBLEMS[name]))
            missing -= {option.name for option in found[-1].options}
    return found


def builtin_learners() -> list[LearnerClass]:
    return [load_entry(entry) for entry in LEARNERS.values()]


def find_learner(spec: LearnerSpec) -> LearnerClass:
    """Resolve a class, a built-in name, or an installed name."""
    found: object = spec
    if isinstance(spec, str) and spec in LEARNERS:
        found = load_entry(LEARNERS[spec])
    elif not isinstance(spec, type):
        from importlib.metadata import entry_points

        installed = entry_points(group=LEARNER_ENTRY_POINTS)
        if spec not in (known := [*LEARNERS, *sorted(installed.names)]):
            text = "{method} must be one of {}, not {!r}."
            raise UsageError(Message(text, ", ".join(known), spec))
        with blaming(f"loading the learner {spec}"):
            found = installed[spec].load()
    if not (isinstance(found, type) and issubclass(found, Learner)):
        raise HookError(f"the learner {spec} is not a subclass of Learner.")
    return found


def kind_of(learner: LearnerClass) -> str:
    """Name the first learner that requires the same, whose options of a problem it shares."""
    return next(each.name for each in builtin_learners() if each.requires is learner.requires)


def find_problem(spec: ProblemSpec) -> ProblemClass:
    """Resolve a class, a built-in name, `plugin.py`, `plugin.py:Class`, or an installed name."""
    if isinstance(spec, type) and issubclass(spec, (Problem, BatchProblem)):
        return spec
    if not isinstance(spec, str | os.PathLike):
        raise UsageError(
            f"the problem must be a name, a path or a Problem class, not {type(spec).__name__}."
        )
    text = os.fspath(spec)
    if text in PROBLEMS:
        builtin: ProblemClass = load_entry(PROBLEMS[text])
        return builtin
    path, colon, name = text.rpartition(":")
    if colon and path.endswith(".py"):
        return _from_file(path, name)
    return _from_file(text, None) if text.endswith(".py") else _installed(text)


def choose_problem(
    data: object, problem: ProblemSpec | None, settings: dict[str, Any], pool: Pool | None = None
) -> BatchProblem:
    """Create the problem that was named, or else the one that the file's format implies."""
    if problem is None:
        if not isinstance(data, Source):
            raise UsageError("examples in memory need a problem.")
        problem = infer_problem(data, settings, pool or Pool(1))
        log.info("Problem: %s, inferred from %s", problem, data.name)
    return create(find_problem(problem), settings)


def choose_for_scoring(
    gold: Source, predictions: Source, problem: ProblemSpec | None, settings: dict[str, Any]
) -> BatchProblem:
    if problem is None or any(each.name == "header" for each in find_problem(problem).options):
        settings = settings_of_predictions(predictions) | settings
    return choose_problem(gold, problem or problem_of_predictions(gold, predictions), settings)


def input_files(problem: ProblemClass | None, settings: dict[str, Any]) -> list[str]:
    """Return the plug-in's own file, and the files that the options name."""
    problems = [problem] if problem else problems_with(settings)
    names = {option.name for each in problems for option in each.options if option.path}
    files = [settings[name] for name in names if name in settings]
    if problem and (code := getattr(sys.modules.get(problem.__module__), "__file__", None)):
        files.append(code)
    return files


def files_for_loading(problem: BatchProblem) -> dict[str, Any]:
    """Return the settings that a plug-in may need to load a model, which holds no path."""
    options = () if problem.is_builtin else problem.options
    return {option.name: problem.settings[option.name] for option in options if option.path}


def _from_file(path: str, name: str | None) -> ProblemClass:
    if not os.path.isfile(path):
        raise UsageError(f"the plug-in {path} does not exist.")
    # A plug-in may import the files beside it, but they must not hide installed packages.
    if (folder := os.path.dirname(os.path.abspath(path))) not in sys.path:
        sys.path.append(folder)
    with blaming(f"loading {path}"), open(path, "rb") as file:
        module = _new_module(path, code := file.read())
        exec(compile(code, path, "exec"), vars(module))

    classes = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, (Problem, BatchProblem))
    }
    if name is not None:
        if name not in classes:
            raise UsageError(f"{path} has no Problem subclass named {name}.")
        return classes[name]
    own = [value for value in classes.values() if value.__module__ == module.__name__]
    leaves = {value for value in own if not any(value in other.__mro__[1:] for other in own)}
    if not leaves:
        raise HookError(f"{path} defines no subclass of svmstruct_py.Problem or BatchProblem.")
    if len(leaves) > 1:
        example = min(value.__name__ for value in leaves)
        raise UsageError(f"{path} defines several problems; name one, as in {path}:{example}.")
    return leaves.pop()


def _new_module(path: str, code: bytes) -> ModuleType:
    """Caches such as Numba's import a module by its name, so that must hold in later runs.

    It is the one that `import` would give, unless that means another module.
    """
    import hashlib
    from importlib.util import find_spec

    stem, origin = os.path.basename(path).removesuffix(".py"), None
    if stem in sys.modules:
        origin = getattr(sys.modules[stem], LOADED, None)
    elif stem.isidentifier() and (spec := find_spec(stem)):
        origin = spec.origin and os.path.realpath(spec.origin)
    alias = f"svmstruct_plugin_{hashlib.sha256(code).hexdigest()[:16]}"
    module = ModuleType(stem if origin == os.path.realpath(path) else alias)
    vars(module).update({"__file__": path, LOADED: os.path.realpath(path)})
    sys.modules[module.__name__] = sys.modules[alias] = module
    return module


def is_from_file(problem: ProblemClass) -> bool:
    """Say whether the class is in a file that was given by its path."""
    return hasattr(sys.modules.get(problem.__module__), LOADED)


def _installed(name: str) -> ProblemClass:
    from importlib.metadata import entry_points

    installed = entry_points(group=ENTRY_POINTS)
    if name not in installed.names:
        known = ", ".join([*PROBLEMS, *sorted(installed.names)])
        raise UsageError(f"there is no problem named {name!r}. Give {known}, or a path/to/file.py.")
    with blaming(f"loading the plug-in {name}"):
        found = installed[name].load()
    if not (isinstance(found, type) and issubclass(found, (Problem, BatchProblem))):
        raise HookError(
            f"the plug-in {name} is not a subclass of svmstruct_py.Problem or BatchProblem."
        )
    return found


def create(problem: ProblemClass, settings: dict[str, Any]) -> BatchProblem:
    with blaming(f"creating the problem {problem.name}"):
        instance = problem(**settings)
    if not hasattr(instance, "settings"):
        raise HookError(f"{problem.name}.__init__ must call super().__init__(**settings).")
    if isinstance(instance, BatchProblem):
        return instance
    from svmstruct_py.plugins.adapter import PluginAdapter

    return PluginAdapter(instance)
