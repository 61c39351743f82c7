"""List the packages, and compile the Cython loops. The rest is declared in pyproject.toml."""

import multiprocessing
import os
import re
import shutil
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

SOURCES = Path("cython_ext")
STAGE = Path("build", "pxd")
RUNTIME = "svmstruct_py.cython_ext._runtime"

# Without contraction into fused multiply-adds, every processor rounds alike.
FLAGS = ["-O3", "-g0", "-ffp-contract=off"]
if sys.platform == "win32":
    FLAGS = ["/O2", "/fp:precise"]

# For fuzz/sanitized.py, which builds into a folder of its own and preloads the run-time library.
SANITIZED = "SVMSTRUCT_SANITIZED" in os.environ
SANITIZER_FLAGS = [
    "-O1",
    "-gline-tables-only",
    "-fsanitize=address,undefined,float-cast-overflow",
    "-fsanitize-ignorelist=fuzz/unchecked.txt",
    "-fno-omit-frame-pointer",
    "-fno-wrapv",
    "-DSVMSTRUCT_EXACT_BELOW=8192",
]


def flags_for(module: str) -> list[str]:
    if not SANITIZED:
        return FLAGS
    # Only the scanners guide the fuzzer: counting the steps of numeric loops would slow it.
    return FLAGS + SANITIZER_FLAGS + ["-fsanitize=fuzzer-no-link"] * (".scan_" in module)


def stage_declarations() -> None:
    """Copy the .pxd files to the dotted path under which they are cimported."""
    for declaration in SOURCES.rglob("*.pxd"):
        copy = STAGE / "svmstruct_py" / declaration
        copy.parent.mkdir(parents=True, exist_ok=True)
        for folder in copy.parents[: len(declaration.parts)]:
            if not (folder / "__init__.py").exists():
                (folder / "__init__.py").touch()
        shutil.copy2(declaration, copy)


def headers_of(source: Path) -> set[Path]:
    """Return those of our headers that a C file includes, directly or not."""
    names = re.findall(r'^#include "([\w/]+\.h)"', source.read_text("utf-8"), re.MULTILINE)
    direct = {SOURCES / name for name in names if (SOURCES / name).exists()}
    return direct.union(*map(headers_of, direct))


stage_declarations()
extensions = [
    Extension(
        name := ".".join(["svmstruct_py", *source.with_suffix("").parts]),
        [source.as_posix()],
        include_dirs=[str(SOURCES)],
        extra_compile_args=flags_for(name),
    )
    for source in sorted(SOURCES.rglob("*.pyx"))
]
# Cython's run-time support is compiled once, not into every kernel.
extensions.append(Extension(RUNTIME, [], extra_compile_args=flags_for(RUNTIME)))
modules = cythonize(
    extensions,
    build_dir="build/c",
    # Processes that are spawned, not forked, would run this file again.
    nthreads=(os.cpu_count() or 1) if multiprocessing.get_start_method() == "fork" else 0,
    include_path=[str(STAGE)],
    shared_utility_qualified_name=RUNTIME,
    compiler_directives={
        "language_level": 3,
        "boundscheck": False,
        "wraparound": False,
        "initializedcheck": False,
        "cdivision": True,
        "auto_pickle": False,
    },
)
for module in modules:
    module.depends = sorted(header.as_posix() for header in headers_of(Path(module.sources[0])))
# Three folders in the checkout, one import name once installed.
inner = find_packages(include=["cython_ext*", "data_formats*"])
setup(
    packages=find_packages(include=["svmstruct_py*"]) + [f"svmstruct_py.{name}" for name in inner],
    ext_modules=modules,
    options={"build_ext": {"parallel": str(os.cpu_count() or 1)}},
)
