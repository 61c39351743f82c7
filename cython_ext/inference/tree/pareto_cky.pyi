"""Only compiled code calls this module."""

from typing import final

from svmstruct_py.cython_ext.inference.tree.grammar import Grammar

@final
class ParetoCky:
    def __init__(self, grammar: Grammar, merged: bool, most_errors: int = ...) -> None: ...
