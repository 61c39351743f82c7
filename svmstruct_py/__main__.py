"""The process of `svmstruct`, and of `python -m svmstruct_py`."""

import sys

from svmstruct_py import process
from svmstruct_py.core.errors import Error


def main() -> None:
    with process.starting(uses_blas=True):
        from svmstruct_py import cli

        cli.main.commands.get("".join(sys.argv[1:2]))  # which imports it
    try:
        try:
            cli.main(prog_name="svmstruct")
        finally:
            sys.stdout.flush()
    except Error as error:  # of standard output, outside a command's own work
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
