"""`contents.py CHECKOUT SDIST WHEEL` fails if either archive lacks a file of the package."""

import sys
import tarfile
import zipfile
from pathlib import Path

checkout, sdist, wheel = map(Path, sys.argv[1:])
with tarfile.open(sdist) as tar, zipfile.ZipFile(wheel) as archive:
    in_sdist = {name.partition("/")[2] for name in tar.getnames()}
    # A compiled module stands for its source.
    in_wheel = {
        name.partition(".")[0] + ".pyx" if name.endswith(".so") else name
        for name in archive.namelist()
    }

missing = []
for folder in ("svmstruct_py", "cython_ext", "data_formats"):
    for path in (checkout / folder).rglob("*"):
        name = path.relative_to(checkout).as_posix()
        is_generated = name.startswith("svmstruct_py/include/")
        is_module = path.suffix in (".py", ".pyi", ".pyx", ".typed")
        is_declaration = path.suffix in (".pxd", ".h")
        if (is_module or is_declaration) and not is_generated and name not in in_sdist:
            missing.append(f"the sdist lacks {name}")
        installed = name if folder == "svmstruct_py" else f"svmstruct_py/{name}"
        if (is_module or (is_declaration and is_generated)) and installed not in in_wheel:
            missing.append(f"the wheel lacks {installed}")
sys.exit("\n".join(missing) or 0)
