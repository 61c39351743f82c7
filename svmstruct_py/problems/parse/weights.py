"""A parser's weights by name. `tree/parses.pyx` has their order."""

from typing import TYPE_CHECKING

import numpy as np

from svmstruct_py.core.names import Joined, Listed
from svmstruct_py.core.weights import WeightBlock
from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.features.kernels.spaces import input_block
from svmstruct_py.features.template_names import Templated
from svmstruct_py.problems.parse.encoder import Encoder
from svmstruct_py.problems.parse.lexicon import Lexicon
from svmstruct_py.problems.parse.rules import PART, ROOT, Chain, Symbol
from svmstruct_py.problems.parse.spans import SPECIAL, SpanFeatures

if TYPE_CHECKING:
    from typing_extensions import Self

OUTSIDE = dict(zip(SPECIAL, ("_B-1", "_B+1"), strict=False))


class LexicalRules(Listed):
    def __init__(self, lexicon: Lexicon) -> None:
        words, tags = list(lexicon.words), list(lexicon.tags)
        numbers = (divmod(pair, len(tags)) for pair in lexicon.pairs.tolist())
        self.pairs: list[tuple[str, str | None]] = [(tags[t], words[w]) for w, t in numbers]
        self.pairs += [(tag, None) for tag in tags]
        names = [f"{tag} -> {word or '(any other word)'}" for tag, word in self.pairs]
        super().__init__(names, self.pairs)

    def places_in(self, other: "Self") -> Indices:
        """`other` scores a word that it has not seen with this tag by its rule for any other."""
        places = {pair: place for place, pair in enumerate(other.pairs)}
        found = [places.get(pair, places.get((pair[0], None), -1)) for pair in self.pairs]
        return np.array(found, np.int64)


def weight_blocks(encoder: Encoder) -> list[WeightBlock]:
    rules = encoder.rules
    names = [" ".join([_symbol(a), "->", _symbol(b), _symbol(c)]) for a, b, c in rules.rules]
    binary = Listed(names, rules.rules)
    chains = Listed(list(map(_chain, rules.chains)), rules.chains)
    n_real = rules.grammar.n_real_chains
    real = Listed(chains.names[:n_real], chains.keys[:n_real])
    forms = [(form, label) for form in ("{}", "@{}", "{} (unary)") for label in rules.labels]
    labels = Listed([form.format(label) for form, label in forms], forms)
    return [
        input_block(encoder.space, _span_names(encoder.for_labels), labels),
        WeightBlock("rule-features", _span_names(encoder.for_rules), Joined([binary, real])),
        WeightBlock("rules", binary),
        WeightBlock("unary-chains", chains),
        WeightBlock("lexical-rules", LexicalRules(encoder.lexicon)),
    ]


def _span_names(features: SpanFeatures) -> Joined:
    """A span template is kept as a token's, with one more letter in front."""
    return Joined(
        [
            Templated(part, lambda each: (each.skeleton[0][1:], *each.skeleton[1:]), OUTSIDE)
            for part in features._parts
        ]
    )


def _symbol(symbol: Symbol) -> str:
    if symbol == ROOT:
        return "(root)"
    kind, label, parent, *children = symbol
    name = f"{label}^{parent}" if parent else label
    return f"@{name}[{','.join(children)}]" if kind == PART else name


def _chain(chain: Chain) -> str:
    top, bottom, uppers = chain
    if top == bottom and not uppers:
        return f"{_symbol(top)} (no chain)"
    return " -> ".join([_symbol(top), *uppers[top != ROOT :], _symbol(bottom)])
