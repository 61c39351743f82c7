"""`python -m svmstruct_py` is `svmstruct`."""

from svmstruct_py.cli import main

main(prog_name="svmstruct")
