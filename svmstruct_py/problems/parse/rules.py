"""From trees to a binarised grammar and derivations in it, and back."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.statistics import Distinct
from svmstruct_py.cython_ext.base.arrays import Codes, Floats
from svmstruct_py.cython_ext.inference.tree.grammar import Grammar, brackets_of
from svmstruct_py.data_formats.datasets.trees import Bracket, Tree
from svmstruct_py.data_formats.models import stored
from svmstruct_py.features.counting import conditional

TAG, PHRASE, PART, TOP = "tag", "phrase", "part", "top"

# The kind, the label, the parent's label or "", and for a part the last children so far.
Symbol = tuple[str, ...]
Rule = tuple[Symbol, Symbol, Symbol]
# The top symbol, the bottom one, and the labels above that from the top down.
Chain = tuple[Symbol, Symbol, tuple[str, ...]]
ROOT: Symbol = (TOP, "", "")


class Step(NamedTuple):
    start: int
    end: int
    split: int
    rule: Rule | None
    chain: Chain


class Binariser(NamedTuple):
    """A → B C D becomes A → @A D and @A → B C, where @A remembers `horizontal` children."""

    horizontal: int
    parents: bool

    def steps(self, tree: Tree) -> list[Step]:
        """Return a step for each span of the derivation, parents first."""
        stacks: dict[tuple[int, int], list[Symbol]] = {(0, len(tree.words)): [ROOT]}
        above = [(len(tree.words), "")]
        for label, start, end in tree.brackets:
            while above[-1][0] <= start:
                above.pop()
            symbol = (PHRASE, label, above[-1][1] if self.parents else "")
            stacks.setdefault((start, end), []).append(symbol)
            above.append((end, label))
        for at, tag in enumerate(tree.tags):
            stacks.setdefault((at, at + 1), []).append((TAG, tag, ""))

        steps: list[Step] = []
        waiting: list[Step] = []  # the spans that have no parent yet, the leftmost last
        for (start, end), stack in sorted(
            stacks.items(), key=lambda item: (-item[0][0], item[0][1])
        ):
            children = []
            while waiting and waiting[-1].end <= end:
                children.append(waiting.pop())
            uppers = tuple(symbol[1] for symbol in stack[:-1] if symbol != ROOT)
            steps += self._join(start, end, children, (stack[0], stack[-1], uppers))
            waiting.append(steps[-1])
        return sorted(steps, key=lambda step: (step.start, -step.end))

    def _join(self, start: int, end: int, children: list[Step], chain: Chain) -> Iterator[Step]:
        if not children:
            yield Step(start, end, 0, None, chain)
            return
        parent, left = chain[1], children[0].chain[0]
        labels = [child.chain[0][1] for child in children]
        for count, child in enumerate(children[1:-1], 2):
            part = (PART, *parent[1:], *labels[max(count - self.horizontal, 0) : count])
            yield Step(
                start, child.end, child.start, (part, left, child.chain[0]), (part, part, ())
            )
            left = part
        yield Step(start, end, children[-1].start, (parent, left, children[-1].chain[0]), chain)


def by_tags(rules: Iterable[Rule]) -> list[Rule]:
    """Put rules side by side that need the same tags at their split.

    A sentence then reads a feature's weights in a few runs, and so takes far less from memory.
    """
    rules = list(rules)
    tags = {child[1] for rule in rules for child in rule[1:] if child[0] == TAG}

    def key(rule: Rule) -> tuple[Any, ...]:
        parent, left, right = rule
        last = left[-1] if left[0] == PART else left[1]
        before, after = last if last in tags else "", right[1] if right[0] == TAG else ""
        return after, before, left, right, parent

    return sorted(rules, key=key)


class Rules:
    """The symbols, binary rules and unary chains that training saw. Rules keep their order."""

    def __init__(self, rules: Iterable[Rule], chains: Iterable[Chain]) -> None:
        self.rules = list(rules)
        self.chains = sorted(
            chains, key=lambda chain: (chain[0] == chain[1] and not chain[2], chain)
        )
        used = [*self.rules, *(chain[:2] for chain in self.chains)]
        self.symbols = sorted({symbol for each in used for symbol in each})
        self._symbols = {symbol: number for number, symbol in enumerate(self.symbols)}
        self.tags = {
            symbol[1]: number for symbol, number in self._symbols.items() if symbol[0] == TAG
        }
        uppers = {label for chain in self.chains for label in chain[2]}
        self.labels = sorted(uppers | {symbol[1] for symbol in self.symbols if symbol[0] != TAG})
        self.chain_labels = [
            (*uppers, bottom[1]) if bottom[0] == PHRASE else uppers
            for _, bottom, uppers in self.chains
        ]
        self.root_chains = np.array([chain[0] == ROOT for chain in self.chains])

    @staticmethod
    def used(steps: Sequence[Step]) -> tuple[Distinct, Distinct]:
        """Return the rules and the chains of some derivations."""
        return Distinct(s.rule for s in steps if s.rule), Distinct(s.chain for s in steps)

    @cached_property
    def grammar(self) -> Grammar:
        labels = {label: number for number, label in enumerate(self.labels)}
        classes = [
            -1 if kind == TAG else labels[label] + len(labels) * (kind == PART)
            for kind, label, *_ in self.symbols
        ]
        return Grammar(
            len(labels),
            np.array(classes, np.int32),
            self._symbols[ROOT],
            self._numbered(self.rules, 3),
            self._numbered([chain[:2] for chain in self.chains], 2),
            [[labels[label] for label in chain[2]] for chain in self.chains],
            [[labels[label] for label in own] for own in self.chain_labels],
        )

    def nodes(self, steps: Iterable[Step]) -> Codes:
        """Return (start, end, split, rule, chain). A word's rule is its tag's symbol."""
        rules = {rule: number for number, rule in enumerate(self.rules)}
        chains = {chain: number for number, chain in enumerate(self.chains)}
        try:
            nodes = [
                (start, end, split, rules[rule] if rule else self._symbols[chain[1]], chains[chain])
                for start, end, split, rule, chain in steps
            ]
        except KeyError:
            raise InputError("the tree has a rule that did not occur in training.") from None
        return np.array(nodes, np.int32)

    def brackets(self, nodes: Codes) -> list[Bracket]:
        return brackets_of(nodes, self.chain_labels)

    def found_tags(self, nodes: Codes) -> list[str]:
        return [self.chains[chain][1][1] for chain in nodes[nodes[:, 2] == 0, 4].tolist()]

    def log_probabilities(self, nodes: Codes, smoothing: float) -> Floats:
        """Return those of the rules given their parents, then of the chains given their tops."""
        parts = []
        for items, used in ((self.rules, nodes[nodes[:, 2] > 0, 3]), (self.chains, nodes[:, 4])):
            heads = np.array([self._symbols[item[0]] for item in items], np.int64)
            parts.append(conditional(np.bincount(used, minlength=len(heads)) + smoothing, heads))
        return np.concatenate(parts)

    def get_state(self) -> dict[str, Any]:
        return {
            "symbols": self.symbols,
            "rules": self._numbered(self.rules, 3),
            "chains": self._numbered([chain[:2] for chain in self.chains], 2),
            "uppers": [chain[2] for chain in self.chains],
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Rules":
        names = [tuple(stored.writable(symbol)) for symbol in state["symbols"]]
        if not all(len(name) >= 3 and name[0] in (TAG, PHRASE, PART, TOP) for name in names):
            raise ValueError("a symbol of its grammar is not valid")
        chains = zip(state["chains"].tolist(), map(stored.writable, state["uppers"]), strict=True)
        return cls(
            [(names[a], names[b], names[c]) for a, b, c in state["rules"].tolist()],
            [(names[top], names[bottom], tuple(uppers)) for (top, bottom), uppers in chains],
        )

    def _numbered(self, items: Sequence[Sequence[Symbol]], width: int) -> Codes:
        numbers = [self._symbols[symbol] for item in items for symbol in item]
        return np.array(numbers, np.int32).reshape(-1, width)
