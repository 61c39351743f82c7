"""`python -m fuzz.worker TARGET ARGS` runs libFuzzer on one target, and passes it ARGS."""

import logging
import pkgutil
import random
import sys
from contextlib import suppress
from importlib import import_module

import atheris

# Their branches depend on the weights, not on the form of the input.
UNGUIDED = [
    "svmstruct_py.learners",
    "svmstruct_py.training.solving",
    "svmstruct_py.training.loop",
    "svmstruct_py.cli",
]

with atheris.instrument_imports(include=["svmstruct_py"], exclude=UNGUIDED):
    import svmstruct_py

    for module in pkgutil.walk_packages(svmstruct_py.__path__, "svmstruct_py."):
        if not module.name.endswith("__main__"):
            import_module(module.name)
    from fuzz.targets import N_CHOICES, TARGETS


def main(name: str, arguments: list[str]) -> None:
    target = TARGETS[name]

    def run(data: bytes) -> None:
        with suppress(svmstruct_py.Error):
            target.run(data)

    def mutate(data: bytes, longest: int, seed: int) -> bytes:
        rng, changed = random.Random(seed), None
        if target.mutate and rng.random() < target.structured_share:
            changed = target.mutate(data[N_CHOICES:], rng)
        if changed is None:
            return bytes(atheris.Mutate(data, longest))
        return (data[:N_CHOICES] + changed)[:longest]

    logging.disable()
    options = [f"-max_len={target.longest}", "-len_control=0", *arguments]
    atheris.Setup(
        [sys.argv[0], *options], run, **{"custom_mutator": mutate} if target.mutate else {}
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
