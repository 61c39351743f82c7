"""Our PCFG as an NLTK grammar over tags, so that both parsers search the same derivations."""

import math
from typing import Any

from svmstruct_py import Model
from svmstruct_py.problems.parse import ParseProblem
from svmstruct_py.problems.parse.rules import ROOT, TAG, Symbol


def viterbi_parser(model: Model) -> Any:
    """A symbol that heads only its empty chain needs no second name for its top.

    Lexical rules are left out: with the tags given, they are the same in every tree.
    """
    from nltk import PCFG, Nonterminal, ProbabilisticProduction, ViterbiParser

    assert isinstance(model.problem, ParseProblem)
    rules = model.problem.encoder.rules
    with_chains = {above for above, below, uppers in rules.chains if above != below or uppers}

    def bottom(symbol: Symbol) -> Any:
        return symbol[1] if symbol[0] == TAG else Nonterminal(repr(symbol))

    def top(symbol: Symbol) -> Any:
        return Nonterminal(f"top {symbol!r}") if symbol in with_chains else bottom(symbol)

    sides = [(bottom(parent), [top(left), top(right)]) for parent, left, right in rules.rules]
    sides += [(top(above), [bottom(below)]) for above, below, _ in rules.chains]
    productions = [
        ProbabilisticProduction(left, right, prob=math.exp(weight))
        for (left, right), weight in zip(sides, model.w.tolist(), strict=False)
        if [left] != right
    ]
    return ViterbiParser(PCFG(top(ROOT), productions), max_time=None)
