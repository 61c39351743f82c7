"""List the packages, and compile the Cython loops. The rest is declared in pyproject.toml."""

import multiprocessing
import os
import re
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

SOURCES = Path("cython_ext")
STAGE = Path("build", "pxd")
INCLUDE = Path("svmstruct_py", "include")
RUNTIME = "svmstruct_py.cython_ext._runtime"

# Without contraction into fused multiply-adds, every processor rounds alike.
FLAGS = ["-O3", "-g0", "-ffp-contract=off"]
if sys.platform == "win32":
    FLAGS = ["/O2", "/fp:precise"]

# These come last, so unlike CFLAGS they can override -O3. Only the scanners guide the fuzzer:
# counting the steps of numeric loops would slow it.
FLAGS += os.environ.get("SVMSTRUCT_CFLAGS", "").split()
SCANNER_FLAGS = os.environ.get("SVMSTRUCT_SCANNER_CFLAGS", "").split()


def flags_for(module: str) -> list[str]:
    return FLAGS + SCANNER_FLAGS * (".scan_" in module)


def stage(declarations: Iterable[Path], root: Path) -> None:
    """Copy .pxd files to the dotted path under which they are cimported."""
    for declaration in declarations:
        copy = root / "svmstruct_py" / declaration
        copy.parent.mkdir(parents=True, exist_ok=True)
        for folder in copy.parents[: len(declaration.parts)]:
            if not (folder / "__init__.pxd").exists():
                (folder / "__init__.pxd").touch()
        shutil.copy2(declaration, copy)


def stage_interface() -> None:
    """Fill the folder that `get_include` returns."""
    shutil.rmtree(INCLUDE, ignore_errors=True)
    base = SOURCES / "base"
    stage([*SOURCES.glob("api/*.pxd"), base / "buffer.pxd", base / "simd.pxd"], INCLUDE)
    (INCLUDE / "base").mkdir()
    shutil.copy2(base / "simd.h", INCLUDE / "base")


def headers_of(source: Path) -> set[Path]:
    """Return those of our headers that a C file includes, directly or not."""
    names = re.findall(r'^#include "([\w/]+\.h)"', source.read_text("utf-8"), re.MULTILINE)
    direct = {SOURCES / name for name in names if (SOURCES / name).exists()}
    return direct.union(*map(headers_of, direct))


stage(SOURCES.rglob("*.pxd"), STAGE)
stage_interface()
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
