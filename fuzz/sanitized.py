"""`python -m fuzz.sanitized ARGS` updates the sanitized build, and runs `python ARGS` on it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import atheris

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "sanitized"
MODULES = {"SVMSTRUCT_SANITIZED": str(BUILD / "svmstruct_py" / "cython_ext")}
# The interpreter never frees much of what it holds, so leaks cannot be told apart.
OPTIONS = {
    "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1:quarantine_size_mb=32"
    ":malloc_context_size=2",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
}


def build() -> None:
    compiler = os.environ.get("CLANG", "clang")
    if not shutil.which(compiler):
        sys.exit(f"The sanitized build needs {compiler}. Install it, or name another in CLANG.")
    command = [sys.executable, "setup.py", "--quiet", "build_ext"]
    folders = ["--build-lib", str(BUILD), "--build-temp", str(BUILD / "objects")]
    environment = os.environ | MODULES | {"CC": compiler}
    if subprocess.run(command + folders, cwd=ROOT, env=environment).returncode:
        sys.exit("The sanitized build failed.")


def environment() -> dict[str, str]:
    """The user's own sanitizer options come last, and so override ours."""
    options = {name: f"{ours}:{os.environ.get(name, '')}" for name, ours in OPTIONS.items()}
    paths = [str(ROOT / "fuzz" / "startup"), os.environ.get("PYTHONPATH", "")]
    return {
        **os.environ,
        **MODULES,
        **options,
        # This one library holds AddressSanitizer, UBSan and libFuzzer.
        "LD_PRELOAD": str(Path(atheris.path(), "asan_with_fuzzer.so")),
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
    }


if __name__ == "__main__":
    build()
    os.execve(sys.executable, [sys.executable, *sys.argv[1:]], environment())
