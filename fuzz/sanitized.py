"""`python -m fuzz.sanitized KIND ARGS` updates a sanitized build, and runs `python ARGS` on it.

The kind `quick` needs only gcc and is not optimised. `fuzzing` needs clang and atheris.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FLAGS = (
    "-fsanitize=address,undefined,float-cast-overflow -fno-omit-frame-pointer -fno-wrapv"
    " -DSVMSTRUCT_EXACT_BELOW=8192"
)
KINDS = {
    "quick": {"CC": "gcc", "SVMSTRUCT_CFLAGS": f"{FLAGS} -O0 -g1 -w"},
    "fuzzing": {
        "CC": os.environ.get("CLANG", "clang"),
        "SVMSTRUCT_CFLAGS": f"{FLAGS} -O1 -gline-tables-only"
        " -fsanitize-ignorelist=fuzz/unchecked.txt",
        "SVMSTRUCT_SCANNER_CFLAGS": "-fsanitize=fuzzer-no-link",
    },
}
# The interpreter never frees much of what it holds, so leaks cannot be told apart.
OPTIONS = {
    "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1:quarantine_size_mb=32"
    ":malloc_context_size=2",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
}


def build(kind: str) -> Path:
    """Compile the C that the ordinary build generated. Return the folder of the modules."""
    if not shutil.which(compiler := KINDS[kind]["CC"]):
        sys.exit(f"The sanitized build needs {compiler}.")
    folder = ROOT / "build" / "sanitized" / kind
    command = [sys.executable, "setup.py", "--quiet", "build_ext"]
    folders = ["--build-lib", str(folder), "--build-temp", str(folder / "objects")]
    if subprocess.run(command + folders, cwd=ROOT, env=os.environ | KINDS[kind]).returncode:
        sys.exit("The sanitized build failed.")
    return folder / "svmstruct_py" / "cython_ext"


def run_time_libraries(kind: str) -> str:
    if kind == "fuzzing":
        import atheris

        # This one library holds AddressSanitizer, UBSan and libFuzzer.
        return str(Path(atheris.path(), "asan_with_fuzzer.so"))
    # AddressSanitizer must find C++'s exceptions as it starts, for the libraries that throw them.
    names = ("libasan.so", "libubsan.so", "libstdc++.so.6")
    commands = (["gcc", f"-print-file-name={name}"] for name in names)
    return ":".join(subprocess.check_output(command, text=True).strip() for command in commands)


def environment(kind: str, modules: Path) -> dict[str, str]:
    """The user's own sanitizer options come last, and so override ours."""
    options = {name: f"{ours}:{os.environ.get(name, '')}" for name, ours in OPTIONS.items()}
    paths = [str(ROOT / "fuzz" / "startup"), os.environ.get("PYTHONPATH", "")]
    return {
        **os.environ,
        **options,
        "SVMSTRUCT_SANITIZED": str(modules),
        "LD_PRELOAD": run_time_libraries(kind),
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
    }


if __name__ == "__main__":
    kind, *arguments = sys.argv[1:]
    os.execve(sys.executable, [sys.executable, *arguments], environment(kind, build(kind)))
