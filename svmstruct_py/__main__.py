"""The process of `svmstruct`, and of `python -m svmstruct_py`."""

from svmstruct_py import process


def main() -> None:
    with process.starting(uses_blas=True):
        from svmstruct_py import cli
    cli.main(prog_name="svmstruct")


if __name__ == "__main__":
    main()
