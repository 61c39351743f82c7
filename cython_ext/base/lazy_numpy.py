"""NumPy, imported at the first use of one of its names.

A compiled module that the classifiers of the SVM-light family load takes this as its `np`.
"""


def __getattr__(name: str) -> object:
    import numpy

    globals()[name] = found = getattr(numpy, name)
    return found
