"""What a compiled problem implements. Other packages may cimport these."""


def get_include() -> str:
    """Return the folder to give both Cython and the C compiler, in order to cimport from here."""
    from importlib.resources import files

    return str(files("svmstruct_py") / "include")
